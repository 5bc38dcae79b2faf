#include "project/program/slot.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <mutex>

#include "core/process/fork_server.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// Killed processes leave their workspaces behind. Each is named PID-NUMBER.
void remove_abandoned(const Path& jobs) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(jobs, ignored)) {
    const std::string name = entry.path().filename().string();
    pid_t owner = 0;
    std::from_chars(name.data(), name.data() + name.size(), owner);
    if (owner > 0 && kill(owner, 0) != 0 && errno == ESRCH) remove_all(entry.path(), ignored);
  }
}

std::string slot_owner(const Program& program) {
  return to_text(Json{program.digest, program.survey.string(), program.writable});
}

/// The folder itself stays, because Landlock's rules are bound to it.
bool make_empty(const Path& folder) {
  std::error_code failed;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, failed))
    remove_all(entry.path(), failed);
  return is_empty(folder, failed) && !failed;
}

struct IdleSlots {
  std::mutex mutex;
  std::vector<std::unique_ptr<Slot>> slots;
};

IdleSlots& idle_slots() {
  static IdleSlots idle;
  return idle;
}

std::unique_ptr<Slot> take_idle(const std::string& owner) {
  IdleSlots& idle = idle_slots();
  const std::scoped_lock lock(idle.mutex);
  if (idle.slots.empty()) return nullptr;
  auto found = std::ranges::find(idle.slots, owner, &Slot::owner);
  // Another program's slot is given up, so that there are never more than jobs ran at once.
  if (found == idle.slots.end()) found = idle.slots.begin();
  std::unique_ptr<Slot> slot = std::move(*found);
  idle.slots.erase(found);
  return slot;
}

}  // namespace

Slot::Slot(const Program& program) : owner(slot_owner(program)) {
  static std::atomic<std::size_t> made = 0;
  const Path jobs = program.store / "jobs" / host_name();
  folder = jobs / fmt::format("{}-{}", getpid(), made++);
  remove_abandoned(jobs);
  remove_all(folder);
  create_directories(folder);
}

Slot::~Slot() {
  server.reset();
  std::error_code ignored;
  remove_all(folder, ignored);
}

std::unique_ptr<Slot> Slot::take(const Program& program) {
  const std::string wanted = slot_owner(program);
  std::unique_ptr<Slot> slot = take_idle(wanted);
  if (slot && slot->owner == wanted && exists(slot->folder) && exists(slot->temporary.path()))
    return slot;
  return std::make_unique<Slot>(program);
}

void Slot::give_back(std::unique_ptr<Slot> slot) noexcept {
  try {
    if (!slot->server || !slot->server->is_ready() || !make_empty(slot->folder) ||
        !make_empty(slot->temporary.path()))
      return;
    IdleSlots& idle = idle_slots();
    const std::scoped_lock lock(idle.mutex);
    idle.slots.push_back(std::move(slot));
  } catch (const std::exception&) {
    return;  // The next job gets a new slot.
  }
}

}  // namespace deepassay
