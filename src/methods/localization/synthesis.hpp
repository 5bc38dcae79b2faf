#pragma once

#include "methods/common/new_inputs.hpp"
#include "methods/localization/study.hpp"

// DeepFault's guided synthesis: one bounded step that makes the suspects fire harder.
namespace deepassay::localization {

struct Synthesis {
  std::vector<NewInput> inputs;
  std::vector<Judgement> judgements;
  /// The mean over the seeds of the summed changes, each as a share of its value's range.
  double mean_l1 = 0;

  std::size_t hits(std::size_t predicted) const;
};

/// Not if every input holds only ids or categories.
bool can_synthesize(const Study& study);

Synthesis synthesize(const Study& study, std::span<const std::size_t> seeds,
                     std::span<const std::size_t> suspects);

/// The inputs as files would hold them, still within the distance, and judged again.
Synthesis as_stored(const Study& study, const Synthesis& exact);

}  // namespace deepassay::localization
