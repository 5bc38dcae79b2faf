// What a campaign has found so far. Each of its stages adds to this.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "methods/mutation/plan.hpp"
#include "methods/mutation/result.hpp"
#include "stats/diversity.hpp"

namespace deepassay::mutation {

/// One of the subject's sets, or the derived weak set.
struct ScoredSet {
  std::string name;
  /// This indexes the subject's set that this set equals or is drawn from.
  std::size_t source = 0;
  /// A derived set records its rows in the source, their targets, and how they were chosen.
  std::vector<std::size_t> rows;
  std::vector<float> targets;
  std::string description;
  /// Quick campaigns do not judge the training set, and early stopping judges only the test set.
  bool judged = true;
  /// Verdicts use the metric values in `originals`, and posteriors use those of the whole pool.
  std::vector<double> originals;
  std::vector<double> pool;
  /// If the originals do not vary, this is the smallest change of the metric that counts.
  double least_difference = 0;
  /// With posteriors, this counts the grid mutants killed in each resampled campaign.
  std::vector<int> resampled_kills;

  std::span<const float> targets_in(const Subject& subject) const;
  /// Returns the instance's metric on this set, or NaN if its training failed.
  double measure(const Subject& subject, const Instance& instance) const;
};

/// What the instances of a post-training mutant do to the inputs that their originals get right.
struct Damage {
  /// The count excludes the instances that `discard_below` leaves out.
  std::size_t instances = 0;
  /// These sum, over the instances, the fraction of those inputs that become wrong and the
  /// fraction of classes that have such an input.
  double inputs = 0;
  double classes = 0;

  Damage& operator+=(const Damage& other);
};

struct SetVerdict {
  /// The verdict comes from the metric values in `values`, and the posterior from the whole pool.
  std::vector<double> values;
  std::vector<double> pool;
  stats::KillOutcome verdict;
  double power = 0;
  double deepcrime_power = 0;
  /// This is set if the verdict was predicted from a few instances, and so has no p or power.
  std::optional<double> kill_probability;
  std::optional<stats::Posterior> posterior;
  std::optional<stats::DVectors> vectors;
  Damage damage;
};

struct JudgedMutant {
  Mutant mutant;
  MutantStatus status = MutantStatus::judged;
  std::string reason;
  /// There is one verdict for each scored set, but only if the mutant is judged or diverged.
  std::vector<SetVerdict> sets;
  std::optional<double> triviality;
  /// A mutant that makes this one redundant.
  std::optional<std::string> redundant_to;
  /// This counts its stored instances, and is 0 if one of them failed.
  std::size_t instances = 0;
  /// For an open mutant, this is the probability of a kill, if that can be told.
  std::optional<double> open_chance;
  /// For a survivor, these other measures notice it.
  std::vector<assertions::Notice> notices;

  bool has_failed() const { return is_failure(status); }
  bool is_scored() const { return !sets.empty() && !mutant.probe && mutant.kind != nullptr; }
  bool is_killed_by_any_set() const;
};

struct FinishedSearch {
  Search search;
  /// There is one search for each scored set, or none if a probe crashed.
  std::vector<BinarySearch> sets;
};

struct Campaign {
  /// The subject's sets come first, in their order, and the derived weak set comes last.
  std::vector<ScoredSet> sets;
  std::optional<std::size_t> weak_set;
  JudgedMutant control;
  std::vector<JudgedMutant> mutants;
  std::vector<FinishedSearch> searches;
  /// In a regression or a segmentation, this is the largest error that counts as correct.
  std::optional<double> tolerance;
  /// This is set if all originals were trained, yet answer alike on every input of every set.
  bool identical_originals = false;
  /// The model file's score on the test set, if the originals were compared with it there.
  std::optional<FileScore> model_file;
  /// The originals' mean of each of partial_metrics() that the test set defines, by its label.
  Keyed<double> partial_scores;
  std::set<std::string> cpus;
  Names warnings;
  /// This is set if the budget ended first, and counts the trainings of the whole grid.
  std::optional<std::size_t> instances_in_full;
  bool is_ended_by_gate = false;

  /// Leaves only the test set to be scored.
  void score_only_test_set();

  /// The set on which triviality and redundancy are measured.
  std::size_t triviality_set() const;
  /// Returns the control and then the mutants, leaving out those without verdicts.
  std::vector<JudgedMutant*> with_verdicts();
  /// Returns the mutant whose verdicts hold for this probe: the probe, or a mutant that it
  /// duplicates.
  const JudgedMutant& answer_to(const Operator& kind, double value) const;
};

/// Returns the 95% interval of the k-score that the test set will have once all are trained, or
/// nothing if there is no grid mutant.
std::optional<std::array<double, 2>> k_score_interval(std::span<const JudgedMutant> mutants);

/// The originals cannot serve as a reference, so no verdict would mean anything.
class UnusableOriginal : public RunError {
 public:
  using RunError::RunError;
};

}  // namespace deepassay::mutation
