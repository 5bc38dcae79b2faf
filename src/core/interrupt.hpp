#pragma once

#include <stop_token>

namespace deepassay {

/// Makes the first Ctrl-C or SIGTERM a request that long loops honour; a second one ends the
/// process at once.
void catch_interrupts();

/// Throws Interrupted if a stop was requested, or a deadline has passed.
void throw_if_interrupted();

/// Sleeps, but throws as throw_if_interrupted() does.
void pause_for(double seconds);

/// Whether a signal asked to stop. A deadline that has passed does not count.
bool is_stop_requested();

/// Returns infinity if there is no deadline.
double seconds_to_deadline();

/// Makes long loops end after `seconds`, as they do after Ctrl-C. Within its scope, it replaces any
/// other deadline.
class Deadline {
 public:
  explicit Deadline(double seconds);
  ~Deadline();
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;

 private:
  double outer_;
};

/// Makes long loops on this thread also end when the token requests a stop, within its scope.
class Interruptible {
 public:
  explicit Interruptible(std::stop_token token);
  ~Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
};

}  // namespace deepassay
