#pragma once

#include "methods/metamorphic/curve_file.hpp"
#include "methods/metamorphic/lab.hpp"
#include "project/project.hpp"

namespace deepassay::metamorphic {

/// What every check works with.
struct Study {
  const Project& project;
  const Subject& subject;
  const Settings& settings;
  const TrustedCurves& trusted;
  Lab& lab;
  /// For the inputs that violate a relation.
  Path folder;
  /// Of each statistical test.
  double level = 0;
  /// Takes the loss curves of a relation.
  std::function<void(Family)> keep_curves;

  bool is_script() const { return subject.program && subject.program->is_script(); }
  /// What a script's survey found; empty for other subjects.
  Json surveyed(const char* key) const;
};

/// Why a check does not apply, if it does not.
using Obstacle = std::optional<std::string>;

struct Check {
  /// In the order in which they run.
  enum class Stage : std::uint8_t { short_runs, trained_model, retraining };

  Claim claim;
  Stage stage = Stage::short_runs;
  std::function<Obstacle(const Study&)> obstacle;
  /// Those that it runs on a correct program.
  std::function<std::vector<Trial>(const Study&)> trials;
  /// Throws Undecided.
  std::function<Finding(const Study&)> run;
  /// What it asks the trained model.
  std::function<std::vector<NamedSet>(const Study&)> queries;
  /// Whether chance can make it fail.
  bool is_statistical = false;
};

/// Those that need no declaration of their own, in the order of a report.
const std::vector<Check>& checks();
Names check_names();

// Each file in checks/ gives some.
std::vector<Check> influence_checks();
std::vector<Check> watched_checks();
std::vector<Check> optimization_checks();
std::vector<Check> structure_checks();
std::vector<Check> learning_checks();
std::vector<Check> prediction_checks();
std::vector<Check> standardization_checks();
std::vector<Check> symmetry_checks();
std::vector<Check> svm_checks();

/// The user's own, from the key `relations`. Throws InputError.
std::vector<Check> read_relations(const Study& study);

}  // namespace deepassay::metamorphic
