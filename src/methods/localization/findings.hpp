#pragma once

#include <optional>

#include "methods/localization/checks.hpp"
#include "methods/localization/synthesis.hpp"

namespace deepassay::localization {

/// The suspects for one class or confusion, or for all errors together.
struct Finding {
  Focus focus;
  std::string_view status;
  std::size_t passing = 0;
  std::size_t failing = 0;
  /// Only an examined finding keeps all the scores.
  Ranking ranking;
  /// Of each suspect.
  std::vector<Counts> counts;
  std::vector<double> scores;
  /// The highest score in each layer.
  std::vector<double> layer_scores;
  /// For a confusion: how many suspects it shares with its class.
  std::optional<std::size_t> overlap_with_class;

  bool examined = false;
  std::vector<double> stability;
  std::optional<Silencing> silencing;
  struct Synthesized {
    Synthesis exact;
    Synthesis stored;
  };
  std::optional<Synthesized> synthesized;
};

/// First the focus of the settings. Then the confusions and the classes that belong with it, each
/// with the most frequent errors first.
std::vector<Finding> find_suspects(const Study& study);

/// The synthesised inputs that fail as they are stored, each once.
std::vector<NewInput> stored_failures(std::span<const Finding> findings);

}  // namespace deepassay::localization
