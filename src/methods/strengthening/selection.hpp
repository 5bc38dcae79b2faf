// Chooses the inputs that tell mutants from the original, from their scores alone.
#pragma once

#include <array>
#include <span>
#include <vector>

namespace deepassay::strengthening {

/// Fewer instances could not be split into two halves that each have a variance.
inline constexpr std::size_t least_instances = 4;

/// The best inputs for one mutant, best first: by the even instances, the odd ones and all.
using InputRankings = std::array<std::vector<std::size_t>, 3>;

/// Ranks a pool against the originals' scores on it, one row for each instance.
class InputRanker {
 public:
  /// Inputs on which the originals' mean score is under `floor` are never ranked.
  InputRanker(const std::vector<std::vector<double>>& originals, double floor);

  InputRankings rank(const std::vector<std::vector<double>>& mutant, std::size_t most) const;

 private:
  struct ScoreMoments {
    std::vector<double> means;
    std::vector<double> variances;
  };
  static ScoreMoments moments_of(const std::vector<std::vector<double>>& scores, std::size_t part);

  std::array<ScoreMoments, 3> originals_;
  double floor_;
};

/// What one model's instances did.
struct ModelScores {
  /// Each entry is the sum of one instance's scores on the set that inputs are added to.
  std::vector<double> sums;
  /// The scores are indexed by instance, and then by candidate.
  std::vector<std::vector<double>> scores;
  /// Only a mutant has rankings. They hold indices of candidates.
  InputRankings rankings;
};

struct PickedInput {
  std::size_t candidate = 0;
  std::size_t mutant = 0;
};

struct SelectionGoal {
  double effect = 0;
  std::size_t most_inputs = 0;
  /// This is added to the variance of the sums, since a few instances can all agree by chance.
  double spare_variance = 0;
};

/// Adds the next input of the mutant with the least effect size, until all reach the goal, have no
/// input left, or there are too many. The inputs that look best owe some of that to chance, so
/// effects are those that each half of the instances shows on what the other half would pick.
std::vector<PickedInput> pick_inputs(const ModelScores& original,
                                     std::span<const ModelScores> mutants,
                                     const SelectionGoal& goal);

}  // namespace deepassay::strengthening
