#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stats/beta.hpp"
#include "stats/resampling.hpp"

// Probabilistic mutation testing, by Tambon, Khomh and Antoniol (2023): the posterior of the
// probability that a kill test fires on newly trained instances.
namespace deepassay::stats {

/// Returns the posterior after `kills` kills in `tests` tests, from a uniform prior.
Beta bag_posterior(int kills, std::size_t tests);

/// Returns the mean of the bags' densities.
std::vector<double> bagged_densities(std::span<const int> counts, std::size_t tests,
                                     std::span<const double> points);

/// Returns one beta distribution for all bags. It matches their mean and variance or, under the
/// published tool's conventions, is fitted on a grid of this step.
Beta fit_posterior(std::span<const int> counts, const Resampling& design, double grid_step);

enum class Likelihood : std::uint8_t { likely_not_killed, inconclusive, likely_killed };

std::string_view name_of(Likelihood likelihood);

/// These bands turn a ratio into a verdict. This is our convention, not the paper's.
struct RatioBands {
  /// The verdict is inconclusive from `low` to `high`.
  double low = 0.87;
  double high = 1.15;
  /// These ratios separate very strong, strong, medium, weak and negligible evidence on each side.
  std::vector<double> scale{0.82, 0.87, 0.92, 0.97, 1.03, 1.09, 1.15, 1.22};
  /// A very wide posterior is near both ideals, so that its ratio means little. Unless users set
  /// the bands, one whose interval holds 0.5 is inconclusive.
  bool distrusts_wide = true;

  /// Takes the verdict's two limits or a whole scale, and throws InputError for any other list.
  static RatioBands of(const std::vector<double>& limits);

  Likelihood verdict(double ratio) const;
  /// Returns nothing if there is no scale.
  std::optional<std::string_view> evidence(double ratio) const;
};

struct Posterior {
  /// The kills in each bag.
  std::vector<int> counts;
  Beta fit;
  /// Hellinger's distances to the posteriors of a mutant that is never, and always, killed.
  double never_distance = 0;
  double always_distance = 0;

  static Posterior of(std::vector<int> counts, const Resampling& design);

  double ratio() const { return never_distance / always_distance; }
  Likelihood verdict(const RatioBands& bands) const;
};

/// Returns a warning if pools of this size are too small for the posterior to be trusted.
std::optional<std::string> small_pool_warning(std::size_t pool, std::size_t instances);

}  // namespace deepassay::stats
