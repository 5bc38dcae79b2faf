#pragma once

#include "methods/generation/mapped_model.hpp"

namespace deepassay::generation {

/// This simple classifier of the training set is independent of the model, and so can tell if a new
/// input still has its seed's label. It is naive Bayes for word ids, and otherwise the vote of the
/// five nearest neighbours. The mapped model must outlive it.
class ReferenceClassifier {
 public:
  explicit ReferenceClassifier(const MappedModel& mapped);

  /// Whether the classifier rejects a new input's label. There is no answer if it gets the seed
  /// wrong too, for a regression, or without a training set.
  std::optional<bool> doubts(const Genome& genome) const;

  /// Whether the classifier rejects a new input's label, even if it gets the seed wrong too.
  bool rejects(const Genome& genome) const;

  /// Whether there is a classifier, and it gives the new input its label.
  bool confirms(const Genome& genome) const;

 private:
  std::size_t classify(std::span<const float> sample) const;

  const MappedModel& mapped_;
  bool reads_words_ = false;
  std::vector<std::size_t> labels_;
  /// The training samples that can be neighbours are stored one after another.
  std::vector<float> samples_;
  /// These hold, for each class, how many texts contain each id, and the sum of those counts.
  std::vector<std::vector<double>> counts_;
  std::vector<double> totals_;
};

}  // namespace deepassay::generation
