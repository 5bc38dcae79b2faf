#include "core/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <limits>
#include <thread>
#include <tuple>
#include <utility>

#include "core/error.hpp"
#include "core/stopwatch.hpp"

namespace deepassay {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

std::atomic<bool> stop_requested{false};
std::atomic<double> deadline{never};
thread_local std::stop_token thread_stop;

double now() {
  static const Stopwatch watch;
  return watch.seconds();
}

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
  const double end = deadline.load(std::memory_order_relaxed);
  if (is_stop_requested() || thread_stop.stop_requested() || (end != never && now() >= end))
    throw Interrupted();
}

void pause_for(double seconds) {
  for (const Stopwatch watch; watch.seconds() < seconds;) {
    throw_if_interrupted();
    // The sleeps are short so that Ctrl-C takes effect without a visible delay.
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
  }
}

bool is_stop_requested() { return stop_requested.load(std::memory_order_relaxed); }

double seconds_to_deadline() { return deadline - now(); }

Deadline::Deadline(double seconds) : outer_(deadline.exchange(now() + seconds)) {}

Deadline::~Deadline() { deadline = outer_; }

Interruptible::Interruptible(std::stop_token token) { thread_stop = std::move(token); }

Interruptible::~Interruptible() { thread_stop = {}; }

}  // namespace deepassay
