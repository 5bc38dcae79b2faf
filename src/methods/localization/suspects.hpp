#pragma once

#include "methods/localization/synthesis.hpp"

namespace deepassay::localization {

/// One focus's part of the result, with what the checks and the exported files need beside it.
struct RankedFocus {
  SuspectList list;
  /// The suspects are numbered consecutively across all counted layers.
  std::vector<std::size_t> neurons;
  /// The syntheses are empty unless inputs were synthesised.
  Synthesis exact;
  Synthesis stored;
};

/// Ranks the focus of the settings, and then the confusions and the classes that belong with it,
/// each with the most frequent errors first.
std::vector<RankedFocus> find_suspects(const NeuronAnalysis& analysis);

/// Returns the synthesised inputs that fail as they are stored, each once.
std::vector<NewInput> stored_failures(std::span<const RankedFocus> ranked);

/// Fills in all fields but those of the saved files.
LocalizationResult localization_result(const NeuronAnalysis& analysis,
                                       std::span<const RankedFocus> ranked);

}  // namespace deepassay::localization
