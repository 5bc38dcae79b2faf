#pragma once

#include <string_view>

#include "data/sample_space.hpp"
#include "methods/localization/spectra.hpp"

namespace deepassay::localization {

/// One trained model after its pass over a set: what all its findings are made from.
struct Study {
  /// Refers to `subject`. Throws InputError.
  Study(const Subject& subject, const Weights& weights, Settings wanted,
        const engine::Device& device, int workers);

  Settings settings;
  Examiner examiner;
  Spectra spectra;
  std::vector<SampleSpace> spaces;

  bool has_colour_images() const;
  /// DeepFault's for CIFAR-10 on colour images, and else those for MNIST.
  double usual_step() const { return has_colour_images() ? 10 : 1; }
  double usual_distance() const { return has_colour_images() ? 0.033 : 0.1; }
  double step() const { return settings.step.value_or(usual_step()); }
  double distance() const { return settings.distance.value_or(usual_distance()); }

  const std::vector<engine::ProbedLayer>& layers() const { return examiner.probe().layers(); }
  const engine::ProbedLayer& layer_of(std::size_t neuron) const;
  Stream stream(const Focus& focus, std::string_view purpose) const;

  /// "no_failing_inputs", "no_passing_inputs" or "ranked".
  std::string_view status(const Spectrum& spectrum, const Formula& formula) const;
  /// Without suspects unless the status is "ranked".
  Ranking rank(const Focus& focus, const Spectrum& spectrum, const Formula& formula,
               std::size_t top) const;
  /// The passing inputs that synthesis starts from.
  std::vector<std::size_t> seeds(const Focus& focus) const;
};

struct Score {
  double loss = 0;
  double accuracy = 0;
};

/// On the passing and failing inputs of a focus; NaN if there are none.
Score score_of(const Spectra& spectra, const Focus& focus);
Score score_of(std::span<const Judgement> judgements);

}  // namespace deepassay::localization
