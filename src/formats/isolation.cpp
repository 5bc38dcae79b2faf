#include "formats/isolation.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>

#include "core/error.hpp"

namespace deepassay {
namespace {

enum Ending : std::uint8_t { finished = 10, refused, failed };

void limit(int resource, std::size_t amount) {
  const rlimit both{amount, amount};
  setrlimit(resource, &both);
}

void restrain(std::size_t bytes) {
  for (const int fatal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL}) signal(fatal, SIG_DFL);
  close(STDERR_FILENO);
  limit(RLIMIT_CORE, 0);
  // Valid files are read far faster than 2 MB a second, so only an endless loop meets this limit.
  limit(RLIMIT_CPU, 3 + (bytes / 2'000'000));
  std::size_t pages_in_use = 0;
  if (std::ifstream("/proc/self/statm") >> pages_in_use) {
    // The allowance is for the library's caches, and the factor of 4 for copies of the output.
    constexpr std::size_t allowance = std::size_t{512} << 20U;
    limit(RLIMIT_AS, (pages_in_use * getpagesize()) + allowance + (4 * bytes));
  }
}

[[noreturn]] void run_child(const std::function<std::string()>& task, int pipe) {
  std::string result;
  Ending ending = finished;
  try {
    result = task();
  } catch (const InputError& error) {
    result = error.what();
    ending = refused;
  } catch (...) {
    ending = failed;
  }
  for (std::size_t sent = 0; sent < result.size();) {
    const ssize_t count = write(pipe, &result[sent], result.size() - sent);
    if (count < 0 && errno != EINTR) _exit(failed);
    sent += std::max<ssize_t>(0, count);
  }
  _exit(ending);
}

std::string read_to_end(int pipe) {
  std::string received;
  std::string piece(std::size_t{1} << 16U, '\0');
  while (const ssize_t count = read(pipe, piece.data(), piece.size())) {
    if (count < 0 && errno != EINTR) break;
    received.append(piece, 0, std::max<ssize_t>(0, count));
  }
  return received;
}

}  // namespace

std::optional<Bytes> run_isolated(const std::function<std::string()>& task, std::size_t bytes) {
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw RunError("a process for reading the file could not be started");
  if (child == 0) {
    close(ends[0]);
    restrain(bytes);
    run_child(task, ends[1]);
  }
  close(ends[1]);
  std::string result = read_to_end(ends[0]);
  close(ends[0]);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  const int ending = WIFEXITED(status) ? WEXITSTATUS(status) : int{failed};
  if (ending == refused) throw InputError("{}", result);
  return ending == finished ? std::optional<Bytes>(std::move(result)) : std::nullopt;
}

}  // namespace deepassay
