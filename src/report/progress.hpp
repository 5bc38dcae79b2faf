#pragma once

#include <ostream>
#include <string>

#include "training/runners/local_runner.hpp"

namespace deepassay::report {

/// A bar that redraws itself on a terminal, and elsewhere a plain line now and then.
class ProgressDisplay {
 public:
  ProgressDisplay(std::ostream& out, bool terminal) : out_(out), terminal_(terminal) {}
  /// Ends the line of an unfinished bar.
  ~ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  void show(const Progress& progress);

 private:
  std::ostream& out_;
  bool terminal_;
  bool line_open_ = false;
  std::string stage_;
  bool stage_ended_ = false;
  double last_line_seconds_ = 0;
};

}  // namespace deepassay::report
