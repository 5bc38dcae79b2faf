#include "support/program.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace deepassay {

RunningProgram::RunningProgram(const Scratch& folder, Names arguments, std::size_t file_size_limit)
    : process_(fork()) {
  if (process_ != 0) return;
  dup2(creat((logs_ / "out").c_str(), 0600), STDOUT_FILENO);
  dup2(creat((logs_ / "err").c_str(), 0600), STDERR_FILENO);
  const rlimit limit{file_size_limit, file_size_limit};
  if (file_size_limit > 0) setrlimit(RLIMIT_FSIZE, &limit);
  arguments.insert(arguments.begin(), DEEPASSAY_PROGRAM);
  std::vector<char*> words;
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  std::array<char*, 1> environment{};
  if (chdir(folder.path().c_str()) == 0) execve(words[0], words.data(), environment.data());
  _exit(127);
}

void RunningProgram::send(int signal) const { kill(process_, signal); }

std::string RunningProgram::errors_so_far() const {
  return exists(logs_ / "err") ? content_of(logs_ / "err") : "";
}

void RunningProgram::wait_for_error(std::string_view words) const {
  siginfo_t ended{};
  while (errors_so_far().find(words) == std::string::npos &&
         waitid(P_PID, process_, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid == 0)
    usleep(2000);
}

Finished RunningProgram::wait() const {
  int status = 0;
  waitpid(process_, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), content_of(logs_ / "out"),
          content_of(logs_ / "err")};
}

Finished run_program(const Scratch& folder, const Names& arguments) {
  return RunningProgram(folder, arguments).wait();
}

Json succeed(const Scratch& folder, Names arguments) {
  arguments.emplace_back("--json");
  const Finished run = run_program(folder, arguments);
  EXPECT_EQ(run.status, 0) << run.err;
  return run.json();
}

}  // namespace deepassay
