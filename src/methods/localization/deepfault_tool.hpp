#pragma once

#include <string>

#include "core/files.hpp"
#include "methods/localization/experiment.hpp"
#include "methods/localization/suspects.hpp"

// These functions read the flags of DeepFaultGr's tool, and write its files without their prose.
namespace deepassay::localization {

/// Rewrites the tool's flags, such as -MC, as ours. A switch with a bad value throws InputError.
Names translate_deepfault_flags(const Names& words);

struct ExportRequest {
  /// This folder plays the part of the tool's experiment_results/.
  Path folder;
  std::string dataset;
  std::string model;
  bool with_synthesized = false;
};

/// Writes each focus's suspects, and its seeds if it was examined. A failed write throws RunError.
void export_suspects(const NeuronAnalysis& analysis, std::span<const RankedFocus> ranked,
                     const ExportRequest& request);

inline constexpr std::string_view runs_header =
    "method,K,net,C,MC,neurons,orig_scores,sus_scores,sus_pred,num_wrong_inputs,num_right_inputs,"
    "guided_sus_pred\n";

/// Returns one line for each run that was made.
std::string runs_csv(const std::string& network, const NeuronAnalysis& analysis,
                     std::span<const RunSeries> all);

}  // namespace deepassay::localization
