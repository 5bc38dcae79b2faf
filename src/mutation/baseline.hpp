#pragma once

#include <span>

#include "subject/subject.hpp"

namespace deepassay::mutation {

/// The metric by which originals are compared with a constant guess: the subject's own, unless
/// that is one class's recall, where guessing the class is perfect.
Metric baseline_metric(const Subject& subject);

/// The best score on the test set among constant outputs: each class and the training set's class
/// shares, or the mean and the median of its targets.
double best_constant_score(const Subject& subject, const Metric& metric);

/// Whether the originals' mean beats `baseline` by more than twice its standard error.
bool beats_baseline(std::span<const double> originals, double baseline, bool lower_is_better);

}  // namespace deepassay::mutation
