#pragma once

#include <map>

#include "project/init/alternatives.hpp"
#include "project/sets/file_fit.hpp"

namespace deepassay::starter {

/// One of each kind of alternative, by its index.
struct Way {
  std::size_t reading = 0;
  /// For each input.
  std::vector<std::size_t> scalings;
  std::size_t labels = 0;
};

/// Scores a model file's weights on some training rows, prepared in any of the usual ways. It
/// refers to its arguments.
class Trials {
 public:
  Trials(const StarterRequest& request, const Project& project, const Draft& draft,
         const Path& folder);

  DataReadings readings;
  std::vector<std::vector<Names>> scalings;
  std::vector<LabelReading> labels;

  std::size_t rows() const { return view_.size(); }
  /// Adds the orders of the classes that are worth trying with this way's outputs.
  void add_class_orders(const Way& way);
  Costs costs(const Way& way);
  /// For a classifier: 1 for each row that it gets wrong, and 0 for the others.
  Costs mistakes(const Way& way);
  /// Whether it does clearly better than a model that ignores its inputs.
  bool beats_guessing(const Way& way);
  /// The accuracy, or the RMSE in the targets' own unit.
  double metric(const Way& way);
  /// Whether it scales the inputs or the targets by their own means or ranges.
  bool uses_statistics(const Way& way) const;
  /// For the project file.
  Names steps(const Way& way, std::size_t input) const;

 private:
  struct Answers {
    std::vector<float> outputs;
    std::vector<float> targets;
  };

  Costs costs_of_guessing() const;
  Pipeline pipeline(const Way& way, std::size_t input) const;
  const std::vector<float>& outputs(const Way& way);
  Answers answers(const Way& way);

  const Project& project_;
  const Path& folder_;
  /// The subject's, with names for classes that may be in the order of words.
  Task task_;
  DataView view_;
  std::map<std::pair<std::size_t, std::vector<std::size_t>>, std::vector<float>> outputs_;
};

}  // namespace deepassay::starter
