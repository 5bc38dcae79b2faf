#include "stats/rank_tests.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "stats/describe.hpp"
#include "stats/distributions.hpp"

namespace deepassay::stats {
namespace {

using Sample = std::span<const double>;

bool are_distinct(Sample values) {
  return std::set(values.begin(), values.end()).size() == values.size();
}

/// The numbers of orderings with each U are the coefficients of a Gaussian binomial.
double exact_cdf(std::size_t u, std::size_t fewer, std::size_t more) {
  std::vector<double> orders(u + 1);
  orders[0] = 1;
  double all = 1;
  for (std::size_t i = 1; i <= fewer; ++i) {
    for (std::size_t k = u; k >= more + i; --k) orders[k] -= orders[k - more - i];
    for (std::size_t k = i; k <= u; ++k) orders[k] += orders[k - i];
    all *= static_cast<double>(more + i) / static_cast<double>(i);
  }
  return std::reduce(orders.begin(), orders.end()) / all;
}

/// Returns the fraction of all choices of signs whose sum of ranks is at most `sum`. Ranks are
/// doubled, since tied ones may be halves.
double exact_cdf(double sum, Sample ranks) {
  std::vector<double> choices(static_cast<std::size_t>(2 * sum) + 1);
  choices[0] = 1;
  for (const double rank : ranks) {
    const auto step = static_cast<std::size_t>(2 * std::abs(rank));
    for (std::size_t k = choices.size() - 1; k >= step; --k) choices[k] += choices[k - step];
  }
  return std::ldexp(std::reduce(choices.begin(), choices.end()), -static_cast<int>(ranks.size()));
}

}  // namespace

RankTest mann_whitney(Sample first, Sample second) {
  // This is SciPy's limit, so that the p-values agree with its own.
  constexpr std::size_t most_for_exact = 8;
  std::vector<double> all(first.begin(), first.end());
  all.insert(all.end(), second.begin(), second.end());
  const std::vector<double> ranks = average_ranks(all);
  const auto size = static_cast<double>(first.size());
  const double pairs = size * static_cast<double>(second.size());
  const double u =
      std::reduce(ranks.begin(), ranks.begin() + std::ssize(first)) - (size * (size + 1) / 2);
  RankTest test{.statistic = u, .rank_biserial = (2 * u / pairs) - 1};
  const std::size_t fewer = std::min(first.size(), second.size());
  if (fewer <= most_for_exact && are_distinct(ranks)) {
    const auto smaller = static_cast<std::size_t>(std::min(u, pairs - u));
    test.p = std::min(1.0, 2 * exact_cdf(smaller, fewer, all.size() - fewer));
  } else if (const double distance = std::abs(u - (pairs / 2)) - 0.5; distance > 0) {
    // The ranks' own variance includes the correction for ties.
    const double variance = pairs * sample_variance(ranks) / static_cast<double>(all.size());
    test.p = normal_two_tails(distance / std::sqrt(variance));
  }
  return test;
}

std::vector<double> signed_ranks(Sample first, Sample second) {
  std::vector<double> sizes;
  std::vector<double> signs;
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (first[i] == second[i]) continue;
    sizes.push_back(std::abs(first[i] - second[i]));
    signs.push_back(first[i] > second[i] ? 1 : -1);
  }
  std::ranges::transform(signs, average_ranks(sizes), signs.begin(), std::multiplies<>());
  return signs;
}

double approximate_signed_rank_p(Sample ranks) {
  if (ranks.empty()) return 1;
  // The variance of the signed sum is the sum of squared ranks, which includes the tie correction.
  const double variance = std::inner_product(ranks.begin(), ranks.end(), ranks.begin(), 0.0);
  return normal_two_tails(std::reduce(ranks.begin(), ranks.end()) / std::sqrt(variance));
}

RankTest wilcoxon(Sample first, Sample second) {
  // These are SciPy's limits, so that the p-values agree with its own.
  constexpr std::size_t most_for_exact = 50;
  constexpr std::size_t most_for_exact_with_ties = 13;
  const std::vector<double> ranks = signed_ranks(first, second);
  if (ranks.empty()) return {};
  std::vector<double> sizes = ranks;
  for (double& size : sizes) size = std::abs(size);
  const double total = std::reduce(sizes.begin(), sizes.end());
  const double lead = std::reduce(ranks.begin(), ranks.end());
  const double smaller = (total - std::abs(lead)) / 2;
  const bool has_ties = ranks.size() < first.size() || !are_distinct(sizes);
  const bool is_exact = first.size() <= (has_ties ? most_for_exact_with_ties : most_for_exact);
  return {
      smaller,
      is_exact ? std::min(1.0, 2 * exact_cdf(smaller, ranks)) : approximate_signed_rank_p(ranks),
      lead / total};
}

std::vector<double> holm(Sample p) {
  std::vector<std::size_t> order(p.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return p[index]; });
  std::vector<double> adjusted(p.size());
  double least = 0;
  for (std::size_t i = 0; i < order.size(); ++i) {
    least = std::max(least, static_cast<double>(order.size() - i) * p[order[i]]);
    adjusted[order[i]] = std::min(1.0, least);
  }
  return adjusted;
}

}  // namespace deepassay::stats
