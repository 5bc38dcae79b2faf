#pragma once

#include <string_view>
#include <vector>

namespace deepassay {

/// Every way in which a published tool's numbers differ from ours. The defaults are ours;
/// `--compat TOOL` picks a tool's.
struct Conventions {
  std::string_view name;
  /// The GLM test's p is rounded to 3 decimals before it is compared with 0.05.
  bool round_p = false;
  /// A significantly better mutant is killed too.
  bool two_sided_kill = false;
  /// DeepCrime's score has 2 decimals, is 0 where no operator counts, and is wrong where the
  /// training set kills only the extreme value.
  bool published_deepcrime_score = false;
  /// Regression buckets end one standard deviation either side of 0, not at quantiles.
  bool deviation_buckets = false;
  /// Noise on a table is scaled per sample and hits every column, as on an image.
  bool tables_noised_as_images = false;
  /// Edits that change nothing or equal another are trained and scored.
  bool score_idle_edits = false;
  /// Operators that allow it use binary search unless the project says otherwise.
  bool binary_search = false;
  /// A posterior is a least-squares fit to the bags' densities, not a match of their moments.
  bool posterior_fit_on_grid = false;
  /// The jackknife divides its sums by the number of repeats, not by one less.
  bool published_jackknife = false;
  /// Suspects are named, by their order alone, also where no input fails.
  bool suspects_without_failures = false;
};

const std::vector<Conventions>& published_conventions();

}  // namespace deepassay
