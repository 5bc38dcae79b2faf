#pragma once

#include "methods/common/new_inputs.hpp"
#include "methods/localization/analysis.hpp"

// DeepFault's guided synthesis takes one bounded step that raises the suspects' activations.
namespace deepassay::localization {

struct Synthesis {
  std::vector<NewInput> inputs;
  std::vector<Judgement> judgements;
  /// The mean over the seeds of the summed changes, each as a fraction of its value's range.
  double mean_l1 = 0;
};

/// Ids and categories have no gradient, so a model that takes nothing else gets no synthesis.
bool can_synthesize(const NeuronAnalysis& analysis);

Synthesis synthesize(const NeuronAnalysis& analysis, std::span<const std::size_t> seeds,
                     std::span<const std::size_t> suspects);

/// Rounds the inputs as files would hold them, still within the distance, and judges them again.
Synthesis as_stored(const NeuronAnalysis& analysis, const Synthesis& exact);

}  // namespace deepassay::localization
