#include "stats/distributions.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <cmath>
#include <numbers>

namespace deepassay::stats {
namespace {

/// Boost computes in long doubles by default, which is several times slower.
using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
using Student = boost::math::students_t_distribution<double, InDoubles>;

}  // namespace

double normal_two_tails(double z) { return std::erfc(std::abs(z) / std::numbers::sqrt2); }

double normal_critical(double p) {
  return std::numbers::sqrt2 * boost::math::erfc_inv(p, InDoubles());
}

double student_cdf(double t, double freedom) { return cdf(Student(freedom), t); }

double student_two_tails(double t, double freedom) {
  return 2 * student_cdf(-std::abs(t), freedom);
}

double student_critical(double p, double freedom) { return -quantile(Student(freedom), p / 2); }

double fisher_upper_tail(double ratio, double numerator, double denominator) {
  const double fraction = denominator / (denominator + (numerator * ratio));
  return boost::math::ibeta(denominator / 2, numerator / 2, fraction, InDoubles());
}

double mcnemar_p(std::size_t one_way, std::size_t other_way) {
  if (one_way == other_way) return 1;
  const auto fewer = static_cast<double>(std::min(one_way, other_way));
  const auto more = static_cast<double>(std::max(one_way, other_way));
  return std::min(1.0, 2 * boost::math::ibeta(more, fewer + 1, 0.5, InDoubles()));
}

double log_beta(double alpha, double beta) {
  const auto log_gamma = [](double x) { return boost::math::lgamma(x, InDoubles()); };
  return log_gamma(alpha) + log_gamma(beta) - log_gamma(alpha + beta);
}

double digamma(double x) { return boost::math::digamma(x, InDoubles()); }

double beta_quantile(double alpha, double beta, double fraction) {
  return boost::math::ibeta_inv(alpha, beta, fraction, InDoubles());
}

}  // namespace deepassay::stats
