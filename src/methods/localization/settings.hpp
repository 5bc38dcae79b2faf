#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "core/conventions.hpp"
#include "formats/setting.hpp"
#include "methods/localization/scores.hpp"
#include "project/subject.hpp"

namespace deepassay::localization {

/// Whose errors are explained: those of all inputs, of one class, or of one confusion.
struct Focus {
  std::optional<std::size_t> label;
  std::optional<std::size_t> predicted;

  auto operator<=>(const Focus&) const = default;
};

inline constexpr std::size_t all_neurons = std::numeric_limits<std::size_t>::max();
inline constexpr std::size_t most_classes = 2000;

/// The section `localization:`. docs/localization.md has the meanings.
struct Settings {
  std::size_t set = Subject::test_index;
  Focus focus;
  /// Empty for the default. Only the experiment takes several.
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

/// Throws InputError for an unknown key.
void check_keys(const Setting& section);

/// Throws InputError.
Settings read_settings(const Setting& section, const Subject& subject,
                       const Conventions& conventions, bool for_experiment = false);

}  // namespace deepassay::localization
