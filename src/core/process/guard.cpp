// Between us and the program stands a guard: a forked copy of us that waits on a socket. When the
// program ends, or the socket closes because we gave up or died, it kills all that descends from
// it. Until then it traces the program's writes. It is forked from a process with threads, so it
// takes no lock but the allocator's, which fork leaves in order.
#include "core/process/guard.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <system_error>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/process/write_guard.hpp"
#include "core/process/write_tracer.hpp"
#include "core/stopwatch.hpp"

namespace deepassay {

/// Holds the program's time spent waiting for the write lock, in memory shared with the guard.
class Guard::WaitTime {
 public:
  WaitTime()
      : seconds_(static_cast<std::atomic<double>*>(mmap(nullptr, sizeof(*seconds_),
                                                        PROT_READ | PROT_WRITE,
                                                        MAP_SHARED | MAP_ANONYMOUS, -1, 0))) {
    if (seconds_ == MAP_FAILED) throw std::bad_alloc();
  }
  ~WaitTime() { munmap(seconds_, sizeof(*seconds_)); }
  WaitTime(const WaitTime&) = delete;
  WaitTime& operator=(const WaitTime&) = delete;

  std::atomic<double>& seconds() const { return *seconds_; }

 private:
  std::atomic<double>* seconds_;
};

namespace {

/// A mutant that prints in an endless loop must not fill the disk.
constexpr std::uintmax_t max_log_bytes = 200'000'000;
constexpr int could_not_start = 127;
/// The guard sends this when it has cleaned up. No process ends with such a status.
constexpr int cleaned_up = -1;

/// Holds strings as the array of pointers that exec takes.
class ExecArguments {
 public:
  explicit ExecArguments(Names texts) : texts_(std::move(texts)) {
    for (std::string& text : texts_) pointers_.push_back(text.data());
    pointers_.push_back(nullptr);
  }
  char* const* get() const { return pointers_.data(); }

 private:
  Names texts_;
  std::vector<char*> pointers_;
};

Names whole_environment(const Process& process) {
  Names entries;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string text(*entry);
    const std::string name = text.substr(0, text.find('='));
    if (!process.environment.contains(name) && std::ranges::count(process.withheld, name) == 0)
      entries.push_back(text);
  }
  for (const auto& [name, value] : process.environment)
    entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

struct PreparedProcess {
  const Process& process;
  ExecArguments words;
  ExecArguments environment;
  WriteGuard guard;
  bool is_traced = false;
  int input = -1;
  const Guard::WaitTime& waiting;
};

/// `gate` is a pipe that the guard closes when it is ready.
[[noreturn]] void become_program(const PreparedProcess& start, std::array<int, 2> gate) {
  close(gate[1]);
  char nothing_sent = 0;
  std::ignore = read(gate[0], &nothing_sent, 1);
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGXFSZ})
    std::ignore = std::signal(number, SIG_DFL);
  const int log = open(start.process.log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (log < 0 || dup2(log, 1) < 0 || dup2(log, 2) < 0 || chdir(start.process.folder.c_str()) != 0)
    _exit(could_not_start);
  start.guard.enforce();
  if (start.is_traced && !WriteTracer::stop_at_writes(!start.process.writes.read_log.empty()))
    _exit(could_not_start);
  execve(start.words.get()[0], start.words.get(), start.environment.get());
  _exit(could_not_start);
}

/// Closes inherited descriptors. If other jobs' sockets stayed open, their guards would never end.
void close_all_but(int one, int other) {
  constexpr long close_range_call = 436;
  const auto close_between = [](int first, int last) {
    if (first > last || syscall(close_range_call, first, last, 0) == 0) return;
    // Without that call each number costs a system call, so we stop far above any that we open.
    for (int descriptor = first; descriptor <= std::min(last, 65535); ++descriptor)
      close(descriptor);
  };
  const auto [low, high] = std::minmax(one, other);
  close_between(3, low - 1);
  close_between(std::max(3, low + 1), high - 1);
  close_between(high + 1, std::numeric_limits<int>::max());
}

/// Sends SIGKILL to the guard's children but one, and returns whether there were any. Descendants
/// become the guard's children as their parents die.
bool kill_children_but(pid_t spared) {
  std::array<char, 4096> list{};
  const int file = open("/proc/thread-self/children", O_RDONLY);
  if (file < 0) return false;
  const char* const end = list.data() + std::max<ssize_t>(0, read(file, list.data(), list.size()));
  close(file);
  bool found = false;
  // Each number ends in a space, so one that the buffer cuts off is left for the next round.
  for (const char* at = list.data(); std::find(at, end, ' ') != end;
       at = std::find(at, end, ' ') + 1) {
    pid_t child = 0;
    std::from_chars(at, end, child);
    if (child <= 0 || child == spared) continue;
    kill(child, SIGKILL);
    found = true;
  }
  return found;
}

void kill_descendants(pid_t program) {
  kill(-program, SIGKILL);
  while (waitpid(-1, nullptr, __WALL | (kill_children_but(0) ? 0 : WNOHANG)) >= 0 &&
         access("/proc/thread-self/children", R_OK) == 0) {
  }
}

/// Renames the guard, so that a kill by our name or command line does not end it before cleanup.
void take_own_name() {
  constexpr std::string_view name = "job-guard";
  prctl(PR_SET_NAME, name.data());  // NOLINT(bugprone-suspicious-stringview-data-usage)
  std::array<char, 4096> line{};
  const int file = open("/proc/self/cmdline", O_RDONLY);
  const ssize_t length = read(file, line.data(), line.size());
  close(file);
  if (length <= std::ssize(name) || std::string_view(line.data()) != program_invocation_name)
    return;
  std::fill_n(program_invocation_name, length, '\0');
  std::ranges::copy(name, program_invocation_name);
}

/// Returns the program's status, or nothing if our end of the socket closes first. A byte on the
/// socket asks for a clean-up.
std::optional<int> follow(pid_t program, int socket, WriteTracer& tracer) {
  sigset_t children{};
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &children, nullptr);
  std::array<pollfd, 2> watched{
      {{socket, POLLIN}, {signalfd(-1, &children, SFD_NONBLOCK), POLLIN}}};
  bool is_cleaning = false;
  while (true) {
    signalfd_siginfo cleared{};
    std::ignore = read(watched[1].fd, &cleared, sizeof(cleared));
    int status = 0;
    const pid_t thread = waitpid(-1, &status, WNOHANG | __WALL);
    if (thread > 0 && WIFSTOPPED(status)) {
      tracer.resume(thread, status);
    } else if (thread == program) {
      return status;
    }
    if (is_cleaning && !kill_children_but(program)) {
      tracer.end_job();
      send(socket, &cleaned_up, sizeof(cleaned_up), MSG_NOSIGNAL);
      is_cleaning = false;
    }
    if (poll(watched.data(), watched.size(), thread > 0 ? 0 : 100) <= 0 || watched[0].revents == 0)
      continue;
    char request = 0;
    if (read(socket, &request, 1) != 1) return std::nullopt;
    is_cleaning = true;
  }
}

[[noreturn]] void become_guard(const PreparedProcess& start, int socket) {
  setsid();  // Ctrl-C must not reach the guard.
  take_own_name();
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::ignore = std::signal(number, SIG_IGN);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (dup2(start.input >= 0 ? start.input : open("/dev/null", O_RDONLY), 0) < 0) _exit(1);
  close_all_but(socket, start.guard.descriptor());
  std::array<int, 2> gate{};
  if (pipe2(gate.data(), O_CLOEXEC) != 0) _exit(1);
  const pid_t program = fork();
  if (program == 0) become_program(start, gate);
  if (program < 0) _exit(1);
  if (start.is_traced && !WriteTracer::attach(program)) kill(program, SIGKILL);
  close(gate[1]);
  close(0);  // Whoever writes to the program's input must notice when it ends.
  WriteTracer tracer(start.process.writes, [&] {
    const Stopwatch watch;
    pollfd parent{socket, POLLIN};
    // This wait paces the retries of the write lock, and ends at once if the parent is gone.
    const bool goes_on = poll(&parent, 1, 20) <= 0;
    start.waiting.seconds() += watch.seconds();
    return goes_on;
  });
  const std::optional<int> status = follow(program, socket, tracer);
  if (!status) kill(program, SIGKILL);
  kill_descendants(program);
  tracer.end_job();
  if (status) send(socket, &*status, sizeof(*status), MSG_NOSIGNAL);
  _exit(0);
}

std::string describe_failure(int status) {
  if (WIFEXITED(status)) return fmt::format("exit status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGKILL) return "killed, perhaps for lack of memory";
  return fmt::format("signal {}", WTERMSIG(status));
}

}  // namespace

Guard::Guard(const Process& process, int input) : waiting_(std::make_unique<WaitTime>()) {
  const PreparedProcess start{process,
                              ExecArguments(process.words),
                              ExecArguments(whole_environment(process)),
                              WriteGuard(process.writes),
                              !process.writes.own.empty() && WriteTracer::is_available(),
                              input,
                              *waiting_};
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) pid_ = fork();
  if (pid_ == 0) become_guard(start, ends[1]);
  const std::error_code error(errno, std::generic_category());
  close(ends[1]);
  socket_ = ends[0];
  if (pid_ > 0) return;
  close(socket_);
  throw RunError("a process could not be started ({}); try fewer --jobs", error.message());
}

Guard::~Guard() {
  shutdown(socket_, SHUT_RDWR);
  close(socket_);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

Guard::Outcome Guard::await(const Process& process, int source) const {
  const Stopwatch watch;
  const double waited_before = waiting_->seconds();
  while (true) {
    pollfd sender{source, POLLIN};
    // The status ends this wait at once. The time only paces the checks below.
    const bool has_ended = poll(&sender, 1, 100) > 0;
    throw_if_interrupted();
    const double seconds = watch.seconds() - (waiting_->seconds() - waited_before);
    if (has_ended) {
      int status = 0;
      if (read(source, &status, sizeof(status)) != sizeof(status)) status = SIGKILL;
      if (status == 0) return {{.seconds = seconds}};
      return {{Ending::Kind::failed, describe_failure(status), seconds}};
    }
    if (process.time_limit && seconds > *process.time_limit)
      return {{Ending::Kind::timed_out,
               "still running after " + format_duration(*process.time_limit), seconds},
              true};
    std::error_code missing;
    if (file_size(process.log, missing) > max_log_bytes && !missing)
      return {
          {Ending::Kind::failed, "it printed more than " + format_bytes(max_log_bytes), seconds},
          true};
  }
}

bool Guard::clean_up() const {
  if (send(socket_, "c", 1, MSG_NOSIGNAL) != 1) return false;
  int answer = 0;
  while (recv(socket_, &answer, sizeof(answer), MSG_WAITALL) < 0 && errno == EINTR) {
  }
  return answer == cleaned_up;
}

}  // namespace deepassay
