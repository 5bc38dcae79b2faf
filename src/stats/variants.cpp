#include "stats/variants.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "stats/describe.hpp"

namespace deepassay::stats {

VariantSpread spread_across(const Groups& curves) {
  std::vector<double> deviations;
  std::vector<double> losses(curves.size());
  for (std::size_t at = 0; at < curves[0].size(); ++at) {
    std::ranges::transform(curves, losses.begin(), [&](const auto& curve) { return curve[at]; });
    const double variance = all_finite(losses) ? sample_variance(losses) : NAN;
    deviations.push_back(std::isnan(variance) ? std::numeric_limits<double>::infinity()
                                              : std::sqrt(variance));
  }
  const auto largest = std::ranges::max_element(deviations);
  const std::span<const double> late = last_third(deviations);
  return {*largest, static_cast<std::size_t>(largest - deviations.begin()),
          std::reduce(late.begin(), late.end()) / static_cast<double>(late.size())};
}

std::span<const double> last_third(std::span<const double> values) {
  return values.last((values.size() + 2) / 3);
}

double permutation_p(const Groups& groups, std::size_t draws, Stream stream) {
  std::vector<double> values;
  for (const std::vector<double>& group : groups)
    values.insert(values.end(), group.begin(), group.end());
  const double centre = mean(values);
  const auto between = [&] {
    double sum = 0;
    std::span<const double> rest(values);
    for (const std::vector<double>& group : groups) {
      sum +=
          static_cast<double>(group.size()) * std::pow(mean(rest.first(group.size())) - centre, 2);
      rest = rest.subspan(group.size());
    }
    return sum;
  };
  // The same groups in another order may round a little lower.
  const double observed = (between() * (1 - 1e-9)) - std::pow(1e-12 * centre, 2);
  Random random(stream);
  std::size_t as_far = 1;
  for (std::size_t draw = 0; draw < draws; ++draw) {
    random.shuffle(values);
    if (between() >= observed) ++as_far;
  }
  return static_cast<double>(as_far) / static_cast<double>(draws + 1);
}

}  // namespace deepassay::stats
