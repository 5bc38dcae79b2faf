#include "report/progress.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace deepassay::report {
namespace {

/// The bar is short, so that the stage, the counts and the time fit on the same terminal line.
constexpr std::size_t bar_width = 20;

std::string describe_time(const Progress& progress) {
  if (progress.done == progress.total) return "done in " + format_duration(progress.seconds);
  if (progress.done == 0) return "running for " + format_duration(progress.seconds);
  return fmt::format(
      "about {} left",
      format_duration(progress.seconds * (1 - progress.fraction_done) / progress.fraction_done));
}

}  // namespace

ProgressDisplay::~ProgressDisplay() {
  if (line_open_) out_ << '\n';
}

void ProgressDisplay::show(const Progress& progress) {
  const bool starts = progress.stage != stage_;
  if (!starts && stage_ended_) return;
  stage_ = progress.stage;
  stage_ended_ = progress.done == progress.total;
  const std::string state =
      fmt::format("{}/{} instances, {}", progress.done, progress.total, describe_time(progress));
  if (terminal_) {
    const auto filled =
        stage_ended_ ? bar_width : static_cast<std::size_t>(progress.fraction_done * bar_width);
    out_ << fmt::format("\r{} [{:<{}}] {}\x1b[K", stage_, std::string(filled, '#'), bar_width,
                        state)
         << (stage_ended_ ? "\n" : "") << std::flush;
    line_open_ = !stage_ended_;
    return;
  }
  // Lines thin out as a run goes on, so that a log of days stays short.
  const double pause = std::clamp(progress.seconds / 10, 10.0, 600.0);
  if (!starts && !stage_ended_ && progress.seconds < last_line_seconds_ + pause) return;
  last_line_seconds_ = progress.seconds;
  out_ << stage_ << ": " << state << '\n' << std::flush;
}

}  // namespace deepassay::report
