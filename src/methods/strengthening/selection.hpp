// Chooses the inputs that tell mutants from the original: grades in, rows out.
#pragma once

#include <array>
#include <span>
#include <vector>

namespace deepassay::improve {

/// The fewest instances that can be split into halves with a spread each.
inline constexpr std::size_t least_instances = 4;

/// The best inputs for one mutant, best first: by the even instances, the odd ones and all.
using Rankings = std::array<std::vector<std::size_t>, 3>;

/// Ranks a pool against the originals' grades on it, one row for each instance.
class Ranker {
 public:
  /// Inputs on which the originals' mean grade is under `floor` are never ranked.
  Ranker(const std::vector<std::vector<double>>& originals, double floor);

  Rankings rank(const std::vector<std::vector<double>>& mutant, std::size_t most) const;

 private:
  struct Moments {
    std::vector<double> means;
    std::vector<double> variances;
  };
  static Moments moments_of(const std::vector<std::vector<double>>& grades, std::size_t part);

  std::array<Moments, 3> originals_;
  double floor_;
};

/// What one model's instances did.
struct Record {
  /// For each instance, the sum of its grades on the set that inputs are added to.
  std::vector<double> sums;
  /// For each instance, its grade on each candidate.
  std::vector<std::vector<double>> grades;
  /// Of a mutant, as indices of candidates.
  Rankings rankings;
};

struct Pick {
  std::size_t candidate = 0;
  std::size_t mutant = 0;
};

struct Goal {
  double effect = 0;
  std::size_t most_inputs = 0;
  /// Added to the variance of the sums, since a few instances can all agree by chance.
  double spare_variance = 0;
};

/// Adds the next input of the mutant with the least effect size, until all reach the goal, have no
/// input left, or there are too many. The inputs that look best owe some of that to chance, so
/// effects are those that each half of the instances shows on what the other half would pick.
std::vector<Pick> pick_inputs(const Record& original, std::span<const Record> mutants,
                              const Goal& goal);

}  // namespace deepassay::improve
