#include "core/process/fork_server.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "core/error.hpp"

namespace deepassay {

ForkServer::ForkServer(Process process) : process_(std::move(process)) {
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw RunError("a process could not be started (too many open files); try fewer --jobs");
  channel_ = ends[0];
  try {
    guard_ = std::make_unique<Guard>(process_, ends[1]);
  } catch (...) {
    for (const int end : ends) close(end);
    throw;
  }
  close(ends[1]);
}

ForkServer::~ForkServer() { close(channel_); }

std::unique_ptr<ForkServer> ForkServer::start(Process process) {
  std::unique_ptr<ForkServer> server(new ForkServer(std::move(process)));
  const Guard& guard = *server->guard_;
  // Its preparation may have taken the write lock, which the clean-up releases.
  if (guard.await(server->process_, server->channel_).ending.kind != Ending::Kind::finished ||
      !guard.clean_up())
    return nullptr;
  return server;
}

bool ForkServer::is_ready() const {
  pollfd hung_up{channel_, POLLIN};
  return guard_ && poll(&hung_up, 1, 0) == 0;
}

Ending ForkServer::run_job(std::optional<double> time_limit) {
  // The guard ends with this call, and the job with it, unless the job ended by itself.
  std::unique_ptr<Guard> guard = std::move(guard_);
  process_.time_limit = time_limit;
  send(channel_, "j", 1, MSG_NOSIGNAL);
  const auto [ending, still_runs] = guard->await(process_, channel_);
  if (!still_runs && guard->clean_up()) guard_ = std::move(guard);
  return ending;
}

}  // namespace deepassay
