#pragma once

#include <vector>

#include "methods/metamorphic/finding.hpp"
#include "methods/metamorphic/settings.hpp"

// Verdicts on the loss curves of trainings on equivalent data.
namespace deepassay::metamorphic {

/// Values by step.
using Curve = std::map<double, double>;

struct Run {
  std::string variant;
  std::string seed;
  /// The loss on held-out data. A run that was aborted has NaN.
  Curve held_out;
  Curve training;
};

/// The runs of one relation on one program. A variant's first run is the one that sigma uses.
struct Family {
  std::string relation;
  /// What else tells it from the others in a file, if anything.
  std::string program;
  std::vector<Run> runs;
};

/// `level` is that of each statistical test. `trusted` may be null.
Finding judge_curves(const Family& family, const Family* trusted, const Criteria& criteria,
                     double level);

/// The field `runs` of a check.
Json describe_runs(const Family& family);

/// As [[step, value], ...], averaged down to a few hundred points.
Json describe_curve(const Curve& curve);

inline constexpr std::string_view unstable_training_cause =
    "Code that favours a channel or a direction, or a fault that makes training unstable: a rate "
    "that rises, a wrong penalty, batch normalisation in the wrong mode.";

}  // namespace deepassay::metamorphic
