#pragma once

#include <string>
#include <string_view>

#include "core/files.hpp"
#include "core/text.hpp"

// The results/ folder of the tool that came with the dissertation "Diversity-Aware Mutation
// Testing": results/SUBJECT/OPERATOR/CRITERION/MODE/, with one file of scores for each mutant.
namespace deepassay::dissertation {

inline constexpr std::string_view original_stem = "original_scores";
inline constexpr std::string_view mutant_stem = "mutant_score_mutated0";

inline Names all_criteria() { return {"k_score", "d_score"}; }
inline Names all_modes() { return {"test", "train", "test_weak"}; }

inline std::string_view extension_for(std::string_view criterion) {
  return criterion == "k_score" ? ".csv" : ".npy";
}

/// A selection narrows that folder to some subjects, operators, criteria and modes.
struct Selection {
  /// An empty subject, or an empty list of operators, selects all.
  std::string subject;
  Names operators;
  Names criteria = all_criteria();
  Names modes = all_modes();
};

}  // namespace deepassay::dissertation
