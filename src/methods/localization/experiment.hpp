#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "methods/localization/study.hpp"

// DeepFaultGr's complete experiment: every formula and k on every class and pair of classes.
namespace deepassay::localization {

inline constexpr std::size_t most_experiment_classes = 50;

struct Run {
  std::vector<std::size_t> suspects;
  /// Of the synthesised inputs. Empty if the run has no suspects or no seeds.
  std::vector<Judgement> judgements;
};

/// The runs of one network for one formula and k.
struct Series {
  const Formula* formula = nullptr;
  std::size_t top = 0;
  /// By true class and predicted class. The diagonal holds the runs of whole classes.
  std::vector<std::vector<Run>> runs;
};

Focus focus_of(std::size_t label, std::size_t predicted);

/// Throws InputError for a subject that the experiment does not apply to.
Settings experiment_settings(Settings settings, const Subject& subject);

std::vector<Series> run_experiment(const Study& study);

/// One entry of `networks` in the result.
Json describe_network(const std::string& name, const Study& study, std::span<const Series> all);

/// Over all networks, for each formula and k: whether pairs give more kinds of error than classes.
Json compare_kinds_of_error(const Json& networks);

}  // namespace deepassay::localization
