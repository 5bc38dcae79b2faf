#pragma once

#include "project/init/draft.hpp"
#include "project/project.hpp"

// The usual ways in which data are prepared for a model. Each list starts with the commonest.
namespace deepassay::starter {

/// One way to turn the files into samples: where one-hot columns go, how images are resized, or how
/// texts are split and padded.
struct DataReading {
  std::string name;
  /// The keys that it adds to the draft's sets.
  Names keys;
  /// For each input, the steps that fit its samples to the model.
  std::vector<Names> steps;
  /// The rows that scalings take their statistics from.
  RawSet whole;
  /// The rows that are scored.
  RawSet sample;
};

struct DataReadings {
  /// Names what the ways differ in, as in "the resize method".
  std::string topic;
  std::vector<DataReading> ways;
};

/// `rows` are those of the project's training set that will be scored.
DataReadings usual_readings(const StarterRequest& request, const Project& project,
                            const ProjectDraft& draft, const std::vector<std::size_t>& rows,
                            const Path& folder);

/// Returns the steps of each usual scaling of one input.
std::vector<Names> usual_scalings(const Project& project, std::size_t index);

/// One interpretation of the model's outputs: an order of classes, or a scaling of targets.
struct LabelReading {
  std::string name;
  /// A classifier's classes, in the order of its outputs.
  Names classes;
  /// This says whether the single output estimates the label, as in a regression, and is no logit.
  bool estimates = false;
  /// Each output of a regression is (target - shift) / scale.
  std::vector<double> shift;
  std::vector<double> scale;
  /// These steps of `preprocess_targets` apply the shift and the scale.
  Names steps;
};

std::vector<LabelReading> usual_target_scalings(const Subject& subject);

}  // namespace deepassay::starter
