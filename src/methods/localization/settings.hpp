#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "core/conventions.hpp"
#include "methods/localization/result.hpp"
#include "methods/localization/scores.hpp"
#include "project/options.hpp"
#include "project/subject.hpp"

namespace deepassay::localization {

inline constexpr std::size_t all_neurons = std::numeric_limits<std::size_t>::max();
/// Memory grows with the square of the classes. Random streams use this number for "any class", so
/// changing it changes results.
inline constexpr std::size_t most_classes = 2000;

/// Results and DeepFault's files write `all_neurons` as -1.
inline std::int64_t written_top(std::size_t top) {
  return top == all_neurons ? -1 : static_cast<std::int64_t>(top);
}

/// Holds the section `localization:`. The help text in section_options() explains each field.
struct LocalizationSettings {
  std::size_t set = Subject::test_index;
  Focus focus;
  /// An empty list selects the default. Only the experiment takes several values.
  std::vector<const Formula*> formulas;
  std::vector<std::size_t> tops;
  double star = 3;
  std::optional<double> step;
  std::optional<double> distance;
  std::size_t seed_inputs = 10;
  bool comparison = false;
  std::optional<double> threshold;
  std::size_t examine = 5;
  std::size_t sample = 1000;
  Conventions conventions;

  const Formula& formula() const;
  std::size_t top() const { return tops.empty() ? 10 : tops[0]; }
};

Options section_options();

/// Throws InputError for an invalid value, or if the model has more than `most_classes` classes.
LocalizationSettings read_settings(const Setting& section, const Subject& subject,
                                   const Conventions& conventions, bool for_experiment = false);

}  // namespace deepassay::localization
