#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stats/kill.hpp"

// The d-criterion of the dissertation "Diversity-Aware Mutation Testing": a test set is good if it
// tells mutants apart, from the original and from each other.
namespace deepassay::stats {

/// A d-vector says for each input whether it distinguishes a mutant from the original.
using DVector = std::vector<bool>;

/// The outcome of each instance of one model on each input.
class InputSamples {
 public:
  /// `outcomes` has one row for each instance.
  explicit InputSamples(std::vector<std::vector<double>> outcomes);

  std::size_t instances() const { return outcomes_.size(); }
  std::size_t inputs() const { return means_.size(); }
  std::vector<double> on_input(std::size_t input) const;
  double mean(std::size_t input) const { return means_[input]; }
  /// The sum of squared deviations from that mean; exactly 0 for equal outcomes.
  double squares(std::size_t input) const { return squares_[input]; }

 private:
  std::vector<std::vector<double>> outcomes_;
  std::vector<double> means_;
  std::vector<double> squares_;
};

struct DVectors {
  /// These bits come from the two-sided kill test on each input. Chance alone sets up to 6%.
  DVector published;
  /// These bits come from Student's test, with the false discovery rate over the inputs held at 5%
  /// (Benjamini and Hochberg).
  DVector corrected;
};

/// An outcome of the mutant that is not finite sets the bit.
DVectors d_vectors(const InputSamples& original, const InputSamples& mutant, KillRule rule);

/// Returns the number of distinct vectors among these and the original's, which is all zeros.
std::size_t count_distinct(std::span<const DVector* const> vectors);

/// Returns count_distinct() / (number of mutants + 1), or nothing if there are no mutants.
std::optional<double> d_score(std::span<const DVector* const> vectors);

struct TellingInput {
  std::size_t input = 0;
  /// The number of mutants that this input distinguishes from the original.
  std::size_t mutants = 0;
  /// This counts the distinct vectors on this and the earlier inputs, the original's included.
  std::size_t groups = 0;
};

/// Greedily picks up to `most` inputs, each separating the most pairs that are not yet separated.
std::vector<TellingInput> most_telling_inputs(std::span<const DVector* const> vectors,
                                              std::size_t most);

/// Encodes eight bits as two hexadecimal digits, first bit highest, as NumPy packs them.
std::string to_hex(const DVector& bits);
/// Throws InputError unless `text` is hexadecimal and holds at least `bits` bits.
DVector from_hex(std::string_view text, std::size_t bits);

}  // namespace deepassay::stats
