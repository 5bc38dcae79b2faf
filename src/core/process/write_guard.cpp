#include "core/process/write_guard.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace deepassay {
namespace {

// These come from linux/landlock.h, which the compiler's system headers are too old to have.
constexpr long create_ruleset = 444;
constexpr long add_rule = 445;
constexpr long restrict_self = 446;
constexpr std::uint64_t write_file = 1U << 1U;
/// This mask covers the rights from removing a folder through linking across folders.
constexpr std::uint64_t change_folder = 0x3ff0;
constexpr std::uint64_t truncate_file = 1U << 14U;

struct [[gnu::packed]] PathRule {
  std::uint64_t allowed;
  std::int32_t folder;
};

long landlock_version() { return syscall(create_ruleset, nullptr, 0, 1); }

}  // namespace

// Landlock version 1 is not enough, because it forbids every move between folders.
bool WriteGuard::is_available() { return landlock_version() >= 2; }

WriteGuard::WriteGuard(const WritePolicy& policy) {
  if (!is_available() || policy.own.empty()) return;
  std::vector<Path> writable = policy.own;
  writable.insert(writable.end(), policy.shared.begin(), policy.shared.end());
  writable.insert(writable.end(), policy.restored.begin(), policy.restored.end());
  const std::uint64_t writing =
      write_file | change_folder | (landlock_version() >= 3 ? truncate_file : 0);
  rules_ = static_cast<int>(syscall(create_ruleset, &writing, sizeof(writing), 0));
  for (const Path& path : writable) {
    const PathRule rule{writing, open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    if (rule.folder < 0) continue;
    syscall(add_rule, rules_, 1, &rule, 0);
    close(rule.folder);
  }
}

WriteGuard::~WriteGuard() {
  if (rules_ >= 0) close(rules_);
}

void WriteGuard::enforce() const {
  if (rules_ < 0) return;
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  syscall(restrict_self, rules_, 0);
}

}  // namespace deepassay
