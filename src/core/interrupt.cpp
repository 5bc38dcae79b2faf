#include "core/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <tuple>

#include "core/error.hpp"

namespace deepassay {
namespace {

std::atomic<bool> stop_requested{false};

extern "C" void request_stop(int /*signal*/) {
  if (stop_requested.exchange(true)) std::_Exit(130);
}

}  // namespace

void catch_interrupts() {
  std::ignore = std::signal(SIGINT, request_stop);
  std::ignore = std::signal(SIGTERM, request_stop);
#ifdef SIGXFSZ
  // A file size limit then fails the write, and is reported like a full disk.
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
#endif
}

void throw_if_interrupted() {
  if (stop_requested.load(std::memory_order_relaxed)) throw Interrupted();
}

}  // namespace deepassay
