#pragma once

#include <functional>

#include "methods/metamorphic/curve_file.hpp"
#include "methods/metamorphic/trial_results.hpp"
#include "project/project.hpp"
#include "training/capabilities.hpp"

namespace deepassay::metamorphic {

struct CheckContext {
  const Project& project;
  const Subject& subject;
  const MetamorphicSettings& settings;
  const TrustedCurves& trusted;
  const TrialData& data;
  TrialResults& trials;
  /// Takes the loss curves of each relation that retrains, by its name.
  std::map<std::string, CurveFamily>& curves;
  /// Inputs that violate a relation are saved in this folder.
  Path folder;
  Capabilities trainer = capabilities_of(subject);
  ScriptBehaviour script = script_behaviour(subject);
  /// The significance level of each statistical test.
  double level = 0;

  /// Whether the trainer loads its own inputs from files that the project does not name.
  bool lacks_files() const { return !trainer.takes_inputs && !data.has_files(); }
};

/// An obstacle says why a check does not apply, and is empty if the check applies.
using Obstacle = std::optional<std::string>;

struct Check {
  CheckClaim claim;
  std::function<Obstacle(const CheckContext&)> obstacle = [](const CheckContext&) {
    return Obstacle();
  };
  /// Lists the check's trials on a correct program, for --dry-run. The default is the model's own.
  std::function<std::vector<Trial>(const CheckContext&)> trials = [](const CheckContext& context) {
    return std::vector{context.data.model_trial()};
  };
  /// This may run several times (see trial_results.hpp), and throws Undecided without a verdict.
  std::function<CheckAnswer(const CheckContext&)> run;
  /// Lists the sets on which the check needs the trained model's predictions.
  std::function<std::vector<NamedSet>(const CheckContext&)> queries;
  /// A statistical check can fail by chance.
  bool is_statistical = false;
  /// A check that trains the model again runs only with --full.
  bool retrains = false;
};

/// Returns the built-in checks, in the order of a report.
const std::vector<Check>& checks();
Names check_names();

// Each of these functions returns the checks of one file in checks/.
std::vector<Check> influence_checks();
std::vector<Check> watched_checks();
std::vector<Check> optimization_checks();
std::vector<Check> structure_checks();
std::vector<Check> learning_checks();
std::vector<Check> prediction_checks();
std::vector<Check> standardization_checks();
std::vector<Check> symmetry_checks();
std::vector<Check> svm_checks();

/// Reads the user's relations from the key `relations`. Throws InputError for an invalid one.
std::vector<Check> read_relations(const CheckContext& context);

}  // namespace deepassay::metamorphic
