#pragma once

#include "methods/generation/mapped_model.hpp"

namespace deepassay::generation {

/// A simple classifier of the training set that is independent of the model, and so can tell if a
/// new input still has its seed's label. It is naive Bayes for word ids, and otherwise the vote of
/// the five nearest neighbours. It refers to the mapped model.
class ReferenceClassifier {
 public:
  explicit ReferenceClassifier(const MappedModel& mapped);

  /// Whether it rejects the label of a new input. It has no answer if it gets the seed wrong too,
  /// for a regression, or without a training set.
  std::optional<bool> doubts(const Genome& genome) const;

  /// Whether it rejects that label, even if it gets the seed wrong too.
  bool rejects(const Genome& genome) const;

  /// Whether there is a classifier, and it gives the new input its label.
  bool confirms(const Genome& genome) const;

 private:
  std::size_t classify(std::span<const float> sample) const;

  const MappedModel& mapped_;
  bool reads_words_ = false;
  std::vector<std::size_t> labels_;
  /// The neighbours, one after another.
  std::vector<float> samples_;
  /// These hold, for each class, how many texts contain each id, and the sum of those counts.
  std::vector<std::vector<double>> counts_;
  std::vector<double> totals_;
};

}  // namespace deepassay::generation
