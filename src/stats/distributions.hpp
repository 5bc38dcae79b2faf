#pragma once

#include <cstddef>

// Boost's distributions are slow to compile, so these few uses of them share one file.
namespace deepassay::stats {

double normal_two_tails(double z);
/// Returns the z beyond which the two tails together have probability `p`.
double normal_critical(double p);

double student_cdf(double t, double freedom);
double student_two_tails(double t, double freedom);
double student_critical(double p, double freedom);

/// Returns the probability above `ratio` in the F distribution with these degrees of freedom.
double fisher_upper_tail(double ratio, double numerator, double denominator);

/// Returns the p-value of McNemar's exact test, from the two counts of pairs that disagree.
double mcnemar_p(std::size_t one_way, std::size_t other_way);

double log_beta(double alpha, double beta);
double digamma(double x);
double beta_quantile(double alpha, double beta, double fraction);

}  // namespace deepassay::stats
