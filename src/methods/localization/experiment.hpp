#pragma once

#include <string>
#include <vector>

#include "methods/localization/analysis.hpp"

// DeepFaultGr's experiment runs every formula and k on every class and pair of classes.
namespace deepassay::localization {

/// The number of runs grows with the square of the classes.
inline constexpr std::size_t most_experiment_classes = 50;

struct ExperimentRun {
  std::vector<std::size_t> suspects;
  /// The judgements of the synthesised inputs. A run without suspects or seeds has none.
  std::vector<Judgement> judgements;
};

/// The runs of one network for one formula and k.
struct RunSeries {
  const Formula* formula = nullptr;
  std::size_t top = 0;
  /// The indices are the true and the predicted class. The diagonal holds whole-class runs.
  std::vector<std::vector<ExperimentRun>> runs;
};

Focus focus_of(std::size_t label, std::size_t predicted);

/// Throws InputError for a subject that the experiment does not apply to.
LocalizationSettings experiment_settings(LocalizationSettings settings, const Subject& subject);

std::vector<RunSeries> run_experiment(const NeuronAnalysis& analysis);

NetworkSummary summarize_network(const std::string& name, const NeuronAnalysis& analysis,
                                 std::span<const RunSeries> all);

/// Tests over all networks, for each formula and k, whether pairs give more kinds of error.
std::vector<ErrorKindsTest> compare_kinds_of_error(std::span<const NetworkSummary> networks);

}  // namespace deepassay::localization
