#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"

// These tests check whether training runs on equivalent data differ by more than they should.
namespace deepassay::stats {

using Groups = std::vector<std::vector<double>>;

/// The deviations of the loss across variants, at each evaluation. They are infinite where a loss
/// is not finite.
struct VariantSpread {
  double largest = 0;
  /// The first evaluation at which the deviation is largest.
  std::size_t at = 0;
  /// The mean over the last third.
  double late = 0;
};

/// There must be at least two `curves`, all of the same length.
VariantSpread spread_across(const Groups& curves);

std::span<const double> last_third(std::span<const double> values);

/// Returns the fraction of `draws` random regroupings that set the groups' means at least as far
/// apart as observed. The observed split counts as one, so the p-value is valid for any `draws`.
double permutation_p(const Groups& groups, std::size_t draws, Stream stream);

}  // namespace deepassay::stats
