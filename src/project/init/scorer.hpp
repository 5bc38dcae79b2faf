#pragma once

#include <map>

#include "project/init/alternatives.hpp"
#include "project/sets/file_fit.hpp"

namespace deepassay::starter {

/// One way to prepare the data: an index into each of the scorer's lists of alternatives.
struct Preparation {
  std::size_t reading = 0;
  /// Each input has one scaling.
  std::vector<std::size_t> scalings;
  std::size_t labels = 0;
};

/// Scores a model file's weights on some training rows, prepared in any of the usual ways. The
/// project and the folder must outlive it. Outputs are cached by reading and scalings, so trying
/// another meaning of the labels does not run the model again.
class PreparationScorer {
 public:
  PreparationScorer(const StarterRequest& request, const Project& project,
                    const ProjectDraft& draft, const Path& folder);

  DataReadings readings;
  std::vector<std::vector<Names>> scalings;
  std::vector<LabelReading> labels;

  std::size_t rows() const { return view_.size(); }
  /// Adds the orders of the classes that are worth trying with this way's outputs.
  void add_class_orders(const Preparation& way);
  Costs costs(const Preparation& way);
  /// Returns 1 for each row that a classifier gets wrong, and 0 for the others.
  Costs mistakes(const Preparation& way);
  /// Returns whether the model, with this preparation, clearly beats one that ignores its inputs.
  bool beats_guessing(const Preparation& way);
  /// Returns the accuracy, or the RMSE in the targets' own unit.
  double metric(const Preparation& way);
  /// Returns whether `way` scales the inputs or the targets by their own means or ranges.
  bool uses_statistics(const Preparation& way) const;
  /// Returns the input's `preprocess` steps, as the project file writes them.
  Names steps(const Preparation& way, std::size_t input) const;

 private:
  struct OutputsAndTargets {
    std::vector<float> outputs;
    std::vector<float> targets;
  };

  Costs costs_of_guessing() const;
  Pipeline pipeline(const Preparation& way, std::size_t input) const;
  const std::vector<float>& outputs(const Preparation& way);
  OutputsAndTargets answers(const Preparation& way);

  const Project& project_;
  const Path& folder_;
  /// The subject's task. Numbered classes get names here if they may have been sorted as text.
  Task task_;
  DataView view_;
  std::map<std::pair<std::size_t, std::vector<std::size_t>>, std::vector<float>> outputs_;
};

}  // namespace deepassay::starter
