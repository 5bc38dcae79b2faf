// The result of `repair`. result.cpp gives each field's meaning.
#pragma once

#include "methods/result.hpp"

namespace deepassay::repair {

/// McNemar's exact test of two models on the same inputs.
struct PairedChange {
  std::size_t fixed = 0;
  std::size_t broken = 0;
  double p = 1;
  bool better = false;
  bool worse = false;

  void declare(Fields& fields);
};

struct RepairScores {
  double held_out_accuracy = 0;
  double test_accuracy = 0;
  double test_metric = 0;
  PairedChange test_change;
  std::optional<std::size_t> fresh_failures;

  void declare(Fields& fields);
};

struct ChangeFromControl {
  PairedChange held_out;
  PairedChange test;
  std::optional<PairedChange> fresh_search;

  void declare(Fields& fields);
};

struct FineTuningSettings {
  std::int64_t epochs = 1;
  double learning_rate = 0;
  double held_out = 0.5;
  double failure_fraction = 0.05;
  std::size_t repeats = 1;
  bool varies = false;
  std::optional<Names> layers;
  std::optional<double> threshold;
  std::size_t rounds = 8;
  double budget = 180;

  void declare(Fields& fields);
};

struct FailureCounts {
  std::vector<Path> files;
  std::size_t read = 0;
  std::size_t trained = 0;
  std::size_t trained_seeds = 0;
  std::size_t held_out = 0;
  std::size_t held_out_seeds = 0;

  void declare(Fields& fields);
};

struct RepairResult : ProjectResult {
  std::string kind() const override { return "repair"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;
  void add_findings(report::Findings& findings, const GateNames& gates) const override;

  std::string headline() const;
  /// Returns a clause on why the repair is not to be used, or nothing if it beats its control.
  std::optional<std::string> objection() const;
  /// Sets the repair beside its control, in sentences.
  Names comparison() const;

  FineTuningSettings settings;
  FailureCounts failures;
  std::vector<std::size_t> rounds;
  std::optional<std::string> why_no_search;
  std::size_t fresh_seeds = 0;
  std::size_t test_inputs = 0;
  std::size_t test_inputs_left_out = 0;
  RepairScores before;
  RepairScores repaired;
  RepairScores control;
  ChangeFromControl against_control;
  bool regressed = false;
  bool recommended = false;
  std::size_t fine_tunings_trained = 0;
  Path model_file;
  std::optional<std::string> loading;
  std::optional<std::string> use;
};

}  // namespace deepassay::repair
