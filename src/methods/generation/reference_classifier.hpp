#pragma once

#include "methods/generation/images/edge_classifier.hpp"
#include "methods/generation/mapped_model.hpp"

namespace deepassay::generation {

/// This simple classifier of the training set is independent of the model, and so can tell if a new
/// input still has its seed's label. It is an EdgeClassifier for images, naive Bayes for word ids,
/// and otherwise the vote of the five nearest neighbours. A seed from the training set never speaks
/// for itself. The measured set must outlive it.
class ReferenceClassifier {
 public:
  explicit ReferenceClassifier(const MeasuredSet& measured);

  /// There is no classifier without a training set, or unless each input has one class.
  bool exists() const { return !labels_.empty(); }

  /// Whether the classifier rejects a new input's label. There is no answer if it does not exist,
  /// or rejects the seed too.
  std::optional<bool> doubts(const Genome& genome) const;

  /// Whether the classifier rejects a new input's label, even if it rejects the seed too.
  bool rejects(const Genome& genome) const;

  /// Whether there is a classifier, and it gives the new input its label.
  bool confirms(const Genome& genome) const { return exists() && !rejects(genome); }

 private:
  /// Whether `sample` has the label of the row `seed`.
  bool fits_label(std::span<const float> sample, std::size_t seed) const;
  std::vector<double> word_scores(std::span<const float> sample,
                                  std::optional<std::size_t> left_out) const;
  std::vector<double> votes(std::span<const float> sample,
                            std::optional<std::size_t> left_out) const;

  const MeasuredSet& measured_;
  const Subject& subject_;
  /// The training rows that it learned from, in order, and their classes.
  std::vector<std::size_t> rows_;
  std::vector<std::size_t> labels_;
  std::optional<EdgeClassifier> of_images_;
  /// The training samples that can be neighbours are stored one after another.
  std::vector<float> samples_;
  /// These hold, for each class, how many texts contain each id, and the sum of those counts.
  std::vector<std::vector<double>> counts_;
  std::vector<double> totals_;
};

}  // namespace deepassay::generation
