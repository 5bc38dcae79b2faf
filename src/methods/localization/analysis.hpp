#pragma once

#include <string_view>

#include "data/sample_space.hpp"
#include "methods/localization/spectra.hpp"

namespace deepassay::localization {

/// One trained model after its pass over a set. All rankings and checks start from this.
struct NeuronAnalysis {
  /// `subject` must outlive the analysis. Throws InputError if the counts would not fit in memory.
  NeuronAnalysis(const Subject& subject, std::shared_ptr<const Model> model,
                 LocalizationSettings wanted, int workers);
  /// Analyses these weights of the subject's graph, on the engine.
  NeuronAnalysis(const Subject& subject, const Weights& weights, LocalizationSettings wanted,
                 const engine::Device& device, int workers);

  LocalizationSettings settings;
  Evaluator evaluator;
  Spectra spectra;
  std::vector<SampleSpace> spaces;

  bool has_colour_images() const;
  /// The defaults are DeepFault's: its CIFAR-10 values for colour images, and else its MNIST ones.
  double usual_step() const { return has_colour_images() ? 10 : 1; }
  double usual_distance() const { return has_colour_images() ? 0.033 : 0.1; }
  double step() const { return settings.step.value_or(usual_step()); }
  double distance() const { return settings.distance.value_or(usual_distance()); }

  const std::vector<engine::ProbedLayer>& layers() const { return evaluator.model().layers(); }
  const engine::ProbedLayer& layer_of(std::size_t neuron) const;
  Stream stream(const Focus& focus, std::string_view purpose) const;

  RankingStatus status(const Spectrum& spectrum, const Formula& formula) const;
  /// The ranking is empty unless the status is `ranked`.
  NeuronRanking rank(const Focus& focus, const Spectrum& spectrum, const Formula& formula,
                     std::size_t top) const;
  /// Returns the passing inputs that synthesis starts from.
  std::vector<std::size_t> seeds(const Focus& focus) const;

  SynthesisSettings used_settings() const;
  AnalysedModel model_summary() const;
};

struct LossAndAccuracy {
  double loss = 0;
  double accuracy = 0;
};

/// Scores the passing and failing inputs of a focus. Both numbers are NaN if it has none.
LossAndAccuracy score_of(const Spectra& spectra, const Focus& focus);
LossAndAccuracy score_of(std::span<const Judgement> judgements);

/// Counts the inputs that the model assigns to the class `predicted`.
std::size_t count_hits(std::span<const Judgement> judgements, std::size_t predicted);

}  // namespace deepassay::localization
