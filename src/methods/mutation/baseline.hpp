#pragma once

#include "data/outcomes.hpp"
#include "project/subject.hpp"

namespace deepassay::mutation {

/// The metric by which originals are compared with a constant guess: the subject's own, unless
/// that is one class's recall, where guessing the class is perfect.
Metric baseline_metric(const Subject& subject);

/// The outcomes on a set of the best constant output: a class or the training set's class
/// fractions, or the mean or the median of its targets.
Outcomes best_constant_outcomes(const Subject& subject, const Metric& metric, std::size_t set);

/// Returns the test score of the best constant output.
double best_constant_score(const Subject& subject, const Metric& metric);

}  // namespace deepassay::mutation
