#pragma once

#include <cstdint>
#include <vector>

#include "stats/beta.hpp"

// Trivial and redundant mutants, as Humbatova, Jahangirova and Tonella (ISSTA 2021) define them.
namespace deepassay::stats {

/// The paper calls a mutant trivial from this mean kill probability on.
inline constexpr double trivial_from = 0.9;

/// Returns Wilson's interval for a fraction, by default at 90%.
Interval wilson_interval(std::size_t count, std::size_t trials, double risk = 0.1);

/// Counts, for each input, the instances in which the original is right and the mutant is wrong.
class InputKills {
 public:
  InputKills(std::vector<std::uint16_t> counts, std::size_t instances);

  /// Returns the mean fraction of kills.
  double triviality() const;
  /// Whether `other` is killed more often on 25 or more inputs, and less often on none, where
  /// their intervals are disjoint.
  bool makes_redundant(const InputKills& other) const;

 private:
  /// Returns how many inputs, up to `enough`, kill this mutant clearly more often than `other`.
  std::size_t inputs_above(const InputKills& other, std::size_t enough) const;

  std::vector<std::uint16_t> counts_;
  /// For each kill count, this holds the least count whose Wilson interval lies wholly above.
  std::vector<std::size_t> clearly_above_;
  /// Only these inputs, whose count is clearly above 0, can be above another mutant's count.
  std::vector<std::uint32_t> often_killed_;
};

}  // namespace deepassay::stats
