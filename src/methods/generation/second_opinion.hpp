#pragma once

#include "methods/generation/study.hpp"

namespace deepassay::generation {

/// A simple classifier of the training set that owes nothing to the model: naive Bayes for word
/// ids, and otherwise the vote of the five nearest neighbours. It refers to the study.
class SecondOpinion {
 public:
  explicit SecondOpinion(const Study& study);

  /// Whether it rejects the label of a new input. Nothing where it gets the seed wrong too, for a
  /// regression, and without a training set.
  std::optional<bool> doubts(const Specimen& specimen) const;

  /// The same, whatever it makes of the seed.
  bool rejects(const Specimen& specimen) const;

  /// Whether there is a classifier, and it gives the new input its label.
  bool confirms(const Specimen& specimen) const;

 private:
  std::size_t classify(std::span<const float> sample) const;

  const Study& study_;
  bool reads_words_ = false;
  std::vector<std::size_t> labels_;
  /// The neighbours, one after another.
  std::vector<float> samples_;
  /// For each class, the texts that hold each id; and their sum.
  std::vector<std::vector<double>> counts_;
  std::vector<double> totals_;
};

}  // namespace deepassay::generation
