#pragma once

#include "methods/generation/mapped_model.hpp"

namespace deepassay::generation {

/// A simple classifier of the training set that owes nothing to the model: naive Bayes for word
/// ids, and otherwise the vote of the five nearest neighbours. It refers to the study.
class ReferenceClassifier {
 public:
  explicit ReferenceClassifier(const MappedModel& mapped);

  /// Whether it rejects the label of a new input. Nothing where it gets the seed wrong too, for a
  /// regression, and without a training set.
  std::optional<bool> doubts(const Genome& genome) const;

  /// The same, whatever it makes of the seed.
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
  /// For each class, the texts that hold each id; and their sum.
  std::vector<std::vector<double>> counts_;
  std::vector<double> totals_;
};

}  // namespace deepassay::generation
