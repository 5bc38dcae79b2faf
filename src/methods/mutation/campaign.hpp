#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "methods/mutation/plan.hpp"
#include "stats/diversity.hpp"
#include "training/runners/runner.hpp"

namespace deepassay::mutation {

/// One of the subject's sets, or the derived weak set.
struct ScoredSet {
  std::string name;
  /// The subject's set that it is, or is part of.
  std::size_t source = 0;
  /// For a derived set: its rows in the source, their targets, and how they were chosen.
  std::vector<std::size_t> rows;
  std::vector<float> targets;
  std::string description;
  /// Quick campaigns leave out the training set, and early stopping all but the test set.
  bool judged = true;
  /// The metric of each original, and of those that top up its pool.
  std::vector<double> originals;
  std::vector<double> pool;
  /// Where the originals do not vary, the least change of the metric that counts.
  double least_difference = 0;
  /// With posteriors: how many grid mutants die in each resampled campaign.
  std::vector<int> resampled_kills;

  std::span<const float> targets_in(const Subject& subject) const;
  /// NaN unless the instance was trained.
  double measure(const Subject& subject, const Instance& instance) const;
};

/// What the instances of a post-training mutant do to the inputs that their originals get right.
struct Damage {
  /// Without those that are discarded.
  std::size_t instances = 0;
  /// Sums over them: of the share of those inputs that become wrong, and of the share of classes
  /// that have such an input.
  double inputs = 0;
  double classes = 0;

  Damage& operator+=(const Damage& other);
};

struct SetVerdict {
  /// The metric of each instance that the verdict is from, and of the whole pool.
  std::vector<double> values;
  std::vector<double> pool;
  stats::KillOutcome verdict;
  double power = 0;
  double deepcrime_power = 0;
  /// If training stopped early, from which the verdict is predicted; it then has no p or power.
  std::optional<double> chance_of_kill;
  std::optional<stats::Posterior> posterior;
  std::optional<stats::DVectors> vectors;
  Damage damage;
};

struct JudgedMutant {
  enum class Status : std::uint8_t {
    judged,
    diverged,
    crashed,
    no_op,
    duplicate,
    timed_out,
    not_applicable,
    inconclusive
  };
  Mutant mutant;
  Status status = Status::judged;
  std::string reason;
  /// One for each scored set; none unless it is judged or diverged.
  std::vector<SetVerdict> sets;
  std::optional<double> triviality;
  /// A mutant that makes this one redundant.
  std::optional<std::string> redundant_to;

  bool has_failed() const { return status == Status::crashed || status == Status::timed_out; }
  bool is_scored() const { return !sets.empty() && !mutant.probe && mutant.kind != nullptr; }
  bool is_killed_by_any_set() const;
};

struct FinishedSearch {
  Search search;
  /// One for each scored set; none if a probe crashed.
  std::vector<BinarySearch> sets;
};

struct Campaign {
  /// The subject's sets in their order, then the derived one.
  std::vector<ScoredSet> sets;
  std::optional<std::size_t> weak_set;
  JudgedMutant control;
  std::vector<JudgedMutant> mutants;
  std::vector<FinishedSearch> searches;
  /// For a regression: the largest error that counts as right.
  std::optional<double> tolerance;
  /// The originals were all trained, and answer alike on every input of every set.
  bool identical_originals = false;
  /// The model file's score on the test set, if the originals were compared with it there.
  Json model_file;
  std::set<std::string> cpus;
  Names warnings;

  /// The set on which triviality and redundancy are measured.
  std::size_t triviality_set() const;
  /// The control, then the mutants, if they have verdicts.
  std::vector<JudgedMutant*> with_verdicts();
  /// The mutant whose verdicts hold for this probe: itself, or the one that it equals.
  const JudgedMutant& answer_to(const Operator& kind, double value) const;
};

class UnusableOriginal : public RunError {
 public:
  using RunError::RunError;
};

/// Trains and judges the originals, the control and the mutants. Throws UnusableOriginal before any
/// mutant is trained.
Campaign run_campaign(Plan& plan, Runner& runner);

/// The same without posteriors and the criteria that read each input.
Campaign train_campaign(Plan& plan, Runner& runner);

}  // namespace deepassay::mutation
