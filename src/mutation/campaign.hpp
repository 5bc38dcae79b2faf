#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "mutation/plan.hpp"
#include "runner/runner.hpp"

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
  /// The metric of each original.
  std::vector<double> originals;
};

struct SetVerdict {
  /// The metric of each instance.
  std::vector<double> values;
  stats::Verdict verdict;
  double power = 0;
  double deepcrime_power = 0;
};

struct JudgedMutant {
  enum class Status : std::uint8_t { judged, diverged, crashed, no_op, duplicate };
  Mutant mutant;
  Status status = Status::judged;
  std::string reason;
  /// One for each scored set; none unless it is judged or diverged.
  std::vector<SetVerdict> sets;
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
  std::set<std::string> cpus;
  Names warnings;

  /// The mutant whose verdicts hold for this probe: itself, or the one that it equals.
  const JudgedMutant& answer_to(const Operator& kind, double value) const;
};

/// Trains and judges the originals, the control and the mutants. Throws RunError if the original
/// is unusable, before any mutant is trained.
Campaign run_campaign(Plan& plan, Runner& runner);

}  // namespace deepassay::mutation
