#pragma once

#include <memory>

#include "core/process/guard.hpp"

namespace deepassay {

/// A process that prepares itself once and then forks one job at a time, under one guard and one
/// write policy.
///
/// Its standard input is a socket. It sends the integer 0 there when it is ready. For each byte
/// that it then receives, it forks a job and sends the job's wait status. As with run_process(),
/// none of a job's descendants outlives the job.
class ForkServer {
 public:
  /// Waits until the process is ready. Returns nothing if it ends or passes its limits instead.
  /// Throws Interrupted or RunError.
  static std::unique_ptr<ForkServer> start(Process process);

  ~ForkServer();
  ForkServer(const ForkServer&) = delete;
  ForkServer& operator=(const ForkServer&) = delete;

  /// It is false once the process has ended. A job that passes a limit takes the process with it.
  bool is_ready() const;

  /// Runs one job to its end, if is_ready(). Throws Interrupted on a stop request.
  Ending run_job(std::optional<double> time_limit);

 private:
  explicit ForkServer(Process process);

  Process process_;
  int channel_ = -1;
  std::unique_ptr<Guard> guard_;
};

}  // namespace deepassay
