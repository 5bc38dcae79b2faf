#include "stats/slices/contrast.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "stats/distributions.hpp"

namespace deepassay::stats {
namespace {

/// This bounds the cost for a long series. Few windows are longer.
constexpr std::size_t longest_lag = 1000;

double log_likelihood(const FailureCount& count) {
  const auto term = [&](double part) { return part > 0 ? part * std::log(part / count.rows) : 0; };
  return term(count.failures) + term(count.rows - count.failures);
}

double log_choose(double all, double some) {
  return -std::log(all + 1) - log_beta(some + 1, all - some + 1);
}

double lagged_product(const std::vector<double>& values, std::size_t lag) {
  return std::inner_product(values.begin() + static_cast<std::ptrdiff_t>(lag), values.end(),
                            values.begin(), 0.0);
}

}  // namespace

double Contrast::evidence() const {
  return log_likelihood(inside) + log_likelihood(outside) -
         log_likelihood({inside.rows + outside.rows, inside.failures + outside.failures});
}

double Contrast::log_p(double design_effect) const {
  const auto effective = [&](double count) { return std::round(count / design_effect); };
  double failed_in = effective(inside.failures);
  double passed_in = effective(inside.rows - inside.failures);
  double failed_out = effective(outside.failures);
  double passed_out = effective(outside.rows - outside.failures);
  // The tail would be long, and the answer is of no interest.
  if (failed_in * passed_out <= failed_out * passed_in) return 0;
  const double first =
      log_choose(failed_in + passed_in, failed_in) +
      log_choose(failed_out + passed_out, failed_out) -
      log_choose(failed_in + passed_in + failed_out + passed_out, failed_in + failed_out);
  // Each further term of the hypergeometric tail has one more failure inside.
  double sum = 0;
  double term = 1;
  while (term > 1e-12 * sum) {
    sum += term;
    term *= (passed_in-- * failed_out--) / (++failed_in * ++passed_out);
  }
  return std::min(0.0, first + std::log(sum));
}

double design_effect(std::span<const std::uint8_t> fails, std::span<const std::uint8_t> is_inside) {
  std::array<FailureCount, 2> counts;
  for (std::size_t row = 0; row < fails.size(); ++row)
    counts.at(is_inside[row]) += {1, static_cast<double>(fails[row])};
  // The slice's own rate is taken out, or a weak stretch of time would hide itself.
  std::vector<double> residuals(fails.size());
  std::vector<double> members(fails.size());
  for (std::size_t row = 0; row < fails.size(); ++row) {
    residuals[row] = fails[row] - counts.at(is_inside[row]).rate();
    members[row] = is_inside[row] - (counts[1].rows / static_cast<double>(fails.size()));
  }
  const double scale = lagged_product(residuals, 0) * lagged_product(members, 0);
  double effect = 1;
  for (std::size_t lag = 1; scale > 0 && lag < std::min(fails.size() / 4, longest_lag); ++lag) {
    const double together = lagged_product(residuals, lag);
    // From here on the estimates are mostly noise.
    if (together <= 0) break;
    effect += 2 * together * lagged_product(members, lag) / scale;
  }
  return std::max(1.0, effect);
}

}  // namespace deepassay::stats
