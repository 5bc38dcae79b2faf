#include "core/process/write_tracer.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <string>
#include <tuple>
#include <utility>

namespace deepassay {
namespace {

namespace fs = std::filesystem;
using FileChange = WriteTracer::FileChange;
using CallArguments = std::array<std::uint64_t, 6>;

// The compiler's system headers are too old to have these.
constexpr std::uint32_t renameat2_call = 316;
constexpr long seccomp_call = 317;
constexpr std::uint32_t openat2_call = 437;
constexpr int set_filter = 1;
constexpr int keep_speculation = 4;
constexpr int group_stop_event = 128;

constexpr std::uint32_t writing_flags = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;
constexpr int none = -1;

/// A path that a system call changes, by the positions of its arguments.
struct PathOperand {
  std::uint32_t call;
  /// The descriptor of the folder that a relative name starts from.
  int folder;
  int name;
  FileChange change;
  /// For open, the argument with its flags, which decide what the change is.
  int flags = none;
};

constexpr std::array operands{
    PathOperand{SYS_open, none, 0, FileChange::overwrite, 1},
    PathOperand{SYS_openat, 0, 1, FileChange::overwrite, 2},
    PathOperand{SYS_creat, none, 0, FileChange::overwrite},
    PathOperand{SYS_truncate, none, 0, FileChange::overwrite},
    PathOperand{SYS_unlink, none, 0, FileChange::remove},
    PathOperand{SYS_unlinkat, 0, 1, FileChange::remove},
    PathOperand{SYS_rmdir, none, 0, FileChange::remove},
    PathOperand{SYS_rename, none, 0, FileChange::remove},
    PathOperand{SYS_rename, none, 1, FileChange::replace},
    PathOperand{SYS_renameat, 0, 1, FileChange::remove},
    PathOperand{SYS_renameat, 2, 3, FileChange::replace},
    PathOperand{renameat2_call, 0, 1, FileChange::remove},
    PathOperand{renameat2_call, 2, 3, FileChange::replace},
    // A hard link would open a way to write to its source.
    PathOperand{SYS_link, none, 0, FileChange::remove},
    PathOperand{SYS_link, none, 1, FileChange::create_new},
    PathOperand{SYS_linkat, 0, 1, FileChange::remove},
    PathOperand{SYS_linkat, 2, 3, FileChange::create_new},
    PathOperand{SYS_symlink, none, 1, FileChange::create_new},
    PathOperand{SYS_symlinkat, 1, 2, FileChange::create_new},
    PathOperand{SYS_mkdir, none, 0, FileChange::create_new},
    PathOperand{SYS_mkdirat, 0, 1, FileChange::create_new},
};

std::vector<sock_filter> make_filter(bool also_at_reads) {
  const auto load = [](std::size_t offset) {
    return sock_filter{BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(offset)};
  };
  const auto unless_equal_skip = [](std::uint32_t value, std::uint8_t count) {
    return sock_filter{BPF_JMP | BPF_JEQ | BPF_K, 0, count, value};
  };
  const sock_filter allow{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW};
  const sock_filter stop{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_TRACE};
  // Callers of openat2, whose flags a filter cannot see, fall back to openat.
  std::vector<sock_filter> filter{load(offsetof(seccomp_data, arch)),
                                  {BPF_JMP | BPF_JEQ | BPF_K, 1, 0, AUDIT_ARCH_X86_64},
                                  allow,
                                  load(offsetof(seccomp_data, nr)),
                                  unless_equal_skip(openat2_call, 1),
                                  {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | ENOSYS}};
  for (const PathOperand& operand : operands) {
    if (operand.flags == none || also_at_reads) {
      filter.insert(filter.end(), {unless_equal_skip(operand.call, 1), stop});
      continue;
    }
    filter.insert(filter.end(),
                  {unless_equal_skip(operand.call, 4),
                   load(offsetof(seccomp_data, args) + (operand.flags * sizeof(std::uint64_t))),
                   {BPF_JMP | BPF_JSET | BPF_K, 0, 1, writing_flags},
                   stop,
                   allow});
  }
  filter.push_back(allow);
  return filter;
}

std::string read_name(pid_t thread, std::uint64_t address) {
  // This is Linux's PATH_MAX, beyond which the kernel refuses a path anyway.
  constexpr std::size_t longest = 4096;
  std::string name;
  // Reading whole, aligned words never crosses into a page that may not be mapped.
  std::size_t skipped = address % sizeof(long);
  for (std::uint64_t at = address - skipped; name.size() < longest; at += sizeof(long)) {
    errno = 0;
    const long word = ptrace(PTRACE_PEEKDATA, thread, at, nullptr);
    if (errno != 0) return "";
    const auto letters = std::bit_cast<std::array<char, sizeof(long)>>(word);
    for (std::size_t i = std::exchange(skipped, 0); i < letters.size(); ++i) {
      if (letters.at(i) == '\0') return name;
      name += letters.at(i);
    }
  }
  return "";
}

/// Returns the file that the kernel would reach, or an empty path if that is not a user's file.
/// Links below /proc, for example, would lead to our own files and not to the traced thread's.
Path resolve(Path path, bool follows_link) {
  // Linux itself follows at most 40 links in one path.
  constexpr int most_links = 40;
  std::error_code ignored;
  for (int links = 0; links < most_links; ++links) {
    if (is_within(path, "/proc") || is_within(path, "/dev")) return {};
    if (!path.has_filename()) path = path.parent_path();
    path = (weakly_canonical(path.parent_path(), ignored) / path.filename()).lexically_normal();
    if (!follows_link || !is_symlink(path, ignored)) return path;
    path = path.parent_path() / read_symlink(path, ignored);
  }
  return {};
}

FileChange change_of(const PathOperand& operand, const CallArguments& arguments) {
  if (operand.flags == none) return operand.change;
  const std::uint64_t flags = arguments.at(operand.flags);
  if ((flags & writing_flags) == 0) return FileChange::nothing;
  if ((flags & O_EXCL) != 0 && (flags & O_CREAT) != 0) return FileChange::create_new;
  return FileChange::overwrite;
}

Path path_of(pid_t thread, const PathOperand& operand, const CallArguments& arguments) {
  const std::string name = read_name(thread, arguments.at(operand.name));
  if (name.empty()) return {};
  const int folder =
      operand.folder == none ? AT_FDCWD : static_cast<int>(arguments.at(operand.folder));
  std::error_code ignored;
  const Path start = read_symlink("/proc" / Path(std::to_string(thread)) /
                                      (folder == AT_FDCWD ? "cwd" : "fd/" + std::to_string(folder)),
                                  ignored);
  return start / name;
}

bool is_in_any(const Path& path, const std::vector<Path>& folders) {
  return std::ranges::any_of(folders, [&](const Path& folder) { return is_within(path, folder); });
}

}  // namespace

WriteTracer::WriteTracer(WritePolicy policy, std::function<bool()> wait)
    : policy_(std::move(policy)), wait_(std::move(wait)) {
  std::error_code ignored;
  for (std::vector<Path>* folders : {&policy_.own, &policy_.shared, &policy_.restored}) {
    for (Path& folder : *folders) folder = resolve(weakly_canonical(folder, ignored), false);
    std::erase(*folders, Path());
  }
  if (!policy_.serving_marker.empty())
    policy_.serving_marker = weakly_canonical(policy_.serving_marker, ignored);
}

bool WriteTracer::is_available() {
  static const bool works = [] {
    const pid_t child = fork();
    if (child == 0)
      _exit(ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 && stop_at_writes(false) ? 0 : 1);
    int status = 1;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0;
  }();
  return works;
}

bool WriteTracer::attach(pid_t child) {
  constexpr long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                           PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
  return ptrace(PTRACE_SEIZE, child, nullptr, options) == 0;
}

bool WriteTracer::stop_at_writes(bool also_at_reads) {
  std::vector<sock_filter> filter = make_filter(also_at_reads);
  const sock_fprog program{static_cast<std::uint16_t>(filter.size()), filter.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  // Without that flag, which Linux has since 4.17, some kernels slow a filtered process down.
  return syscall(seccomp_call, set_filter, keep_speculation, &program) == 0 ||
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

void WriteTracer::resume(pid_t thread, int status) {
  const int event = status >> 16;
  const long signal = WSTOPSIG(status);
  if (event == PTRACE_EVENT_SECCOMP && !allows_call(thread)) {
    // The kernel skips call -1, and returns what the register holds.
    ptrace(PTRACE_POKEUSER, thread, offsetof(user_regs_struct, orig_rax), -1L);
    ptrace(PTRACE_POKEUSER, thread, offsetof(user_regs_struct, rax), long{-EACCES});
  }
  if (event == group_stop_event && signal != SIGTRAP) {
    ptrace(PTRACE_LISTEN, thread, nullptr, nullptr);
  } else {
    ptrace(PTRACE_CONT, thread, nullptr, event == 0 ? signal : 0L);
  }
}

bool WriteTracer::allows_call(pid_t thread) {
  user_regs_struct registers{};
  ptrace(PTRACE_GETREGS, thread, nullptr, &registers);
  const CallArguments arguments{registers.rdi, registers.rsi, registers.rdx,
                                registers.r10, registers.r8,  registers.r9};
  return std::ranges::all_of(operands, [&](const PathOperand& operand) {
    if (operand.call != registers.orig_rax) return true;
    const FileChange change = change_of(operand, arguments);
    const Path path = path_of(thread, operand, arguments);
    if (path.empty()) return true;
    if (!policy_.read_log.empty()) note_use(path.lexically_normal(), change == FileChange::nothing);
    return change == FileChange::nothing ||
           allows(resolve(path, change == FileChange::overwrite), change);
  });
}

bool WriteTracer::allows(const Path& path, FileChange change) {
  if (!path.empty() && path == policy_.serving_marker) end_job();
  if (path.empty() || is_in_any(path, policy_.own)) return true;
  std::error_code ignored;
  // Creating what exists or removing what is missing fails anyway, and the program expects the
  // kernel's own error.
  const bool is_there = exists(symlink_status(path, ignored));
  if (change == (is_there ? FileChange::create_new : FileChange::remove)) return true;
  const bool is_shared = is_in_any(path, policy_.shared);
  if (!is_shared && !is_in_any(path, policy_.restored)) return false;
  // Only one of two jobs can create a new file, so that needs no write lock. A lock file is the
  // exception: a job that held one while it waited for the write lock could deadlock with the job
  // that holds the write lock.
  if (change == FileChange::create_new && path.extension() != ".lock") {
    backups_.emplace(path, std::nullopt);
    return true;
  }
  if (backups_.contains(path) && change == FileChange::remove) return true;
  return take_turn() && (is_shared || back_up(path));
}

void WriteTracer::note_use(const Path& path, bool is_read) {
  std::error_code ignored;
  if (is_read && !is_regular_file(path, ignored)) return;
  if (!used_.insert(path).second || !is_read) return;
  const int log = open(policy_.read_log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0666);
  std::ignore = write(log, path.c_str(), path.native().size() + 1);
  close(log);
}

bool WriteTracer::take_turn() {
  if (lock_ < 0) lock_ = open(policy_.lock.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  while (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (!wait_()) return false;
  }
  return true;
}

bool WriteTracer::back_up(const Path& path) {
  if (backups_.contains(path)) return true;
  std::error_code error;
  if (is_directory(symlink_status(path, error))) {
    // A folder that is renamed takes its files with it.
    return std::ranges::all_of(fs::directory_iterator(path, error),
                               [&](const Path& entry) { return back_up(entry); });
  }
  std::optional<Path> copy;
  if (is_regular_file(symlink_status(path, error))) {
    copy = policy_.backups / std::to_string(backups_.size());
    create_directories(policy_.backups, error);
    if (!copy_file(path, *copy, error)) return false;
    last_write_time(*copy, last_write_time(path, error), error);
  }
  backups_[path] = copy;
  return true;
}

void WriteTracer::end_job() {
  for (const auto& [path, copy] : backups_) {
    if (!copy) continue;
    std::error_code ignored;
    create_directories(path.parent_path(), ignored);
    copy_file(*copy, path, fs::copy_options::overwrite_existing, ignored);
    last_write_time(path, last_write_time(*copy, ignored), ignored);
  }
  backups_.clear();
  used_.clear();
  if (lock_ >= 0) close(std::exchange(lock_, -1));
}

}  // namespace deepassay
