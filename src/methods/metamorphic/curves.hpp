#pragma once

#include <vector>

#include "methods/metamorphic/result.hpp"
#include "methods/metamorphic/settings.hpp"
#include "training/trials/observation.hpp"

// These functions judge the loss curves of trainings on equivalent data.
namespace deepassay::metamorphic {

struct LossRun {
  std::string variant;
  std::string seed;
  /// The loss on held-out data. A run that was aborted has NaN.
  StepSeries held_out;
  StepSeries training;
};

/// The runs of one relation on one program. A variant's first run is the one that sigma uses.
struct CurveFamily {
  std::string relation;
  /// This name tells the family from others of the same relation in a file, and may be empty.
  std::string program;
  std::vector<LossRun> runs;
};

/// `level` is that of each statistical test. `trusted` may be null.
CheckAnswer judge_curves(const CurveFamily& family, const CurveFamily* trusted,
                         const CurveCriteria& criteria, double level);

std::vector<RunCurves> curves_of_runs(const CurveFamily& family);
StepPoints averaged_points(const StepSeries& series);

inline constexpr std::string_view unstable_training_cause =
    "Code that favours a channel or a direction, or a fault that makes training unstable: a rate "
    "that rises, a wrong penalty, batch normalisation in the wrong mode.";

}  // namespace deepassay::metamorphic
