#pragma once

#include <array>
#include <cstdint>
#include <variant>

#include "methods/result.hpp"

namespace deepassay::metamorphic {

enum class CheckVerdict : std::uint8_t { pass, fail, inconclusive, not_applicable };
enum class CheckKind : std::uint8_t { behaviour, structure, relation };
enum class CurveCriterion : std::uint8_t { seeds, sigma_max };

inline Names enum_names(CheckVerdict) { return {"pass", "fail", "inconclusive", "not_applicable"}; }
inline Names enum_names(CheckKind) { return {"behaviour", "structure", "relation"}; }
inline Names enum_names(CurveCriterion) { return {"seeds", "sigma_max"}; }

/// Pairs of a step and a value, averaged down to a few hundred.
using StepPoints = std::vector<std::array<double, 2>>;

struct RunCurves {
  std::string variant;
  std::string seed;
  StepPoints held_out_loss;
  StepPoints training_loss;

  void declare(Fields& fields);
};

struct CurveTest {
  double p = 1;
  double ratio = 1;
  bool fails = false;

  void declare(Fields& fields);
};

/// How far apart the loss curves of a relation's variants are.
struct CurveSpread {
  CurveCriterion criterion = CurveCriterion::seeds;
  double sigma_max = 0;
  double at_step = 0;
  double sigma_late = 0;
  double threshold = 0;
  std::optional<CurveTest> own_seeds;
  std::optional<CurveTest> trusted;
};

/// A test input whose prediction changed under one of the user's relations.
struct ViolationExample {
  std::size_t seed_row = 0;
  std::string before;
  std::string after;
  std::optional<std::string> seed_png;
  std::optional<std::string> png;

  void declare(Fields& fields);
};

struct SavedViolations {
  std::vector<ViolationExample> examples;
  std::string failures_file;
  std::optional<std::string> images_folder;
};

struct FaultPlace {
  std::optional<std::string> file;
  std::optional<std::int64_t> line;
  std::optional<std::int64_t> cell;
};

/// What a check measured. Each check fills in a few of these, and the JSON leaves out the rest.
struct CheckEvidence {
  std::optional<double> loss_deviation;
  std::optional<std::size_t> parts;
  std::optional<Names> without_influence;
  std::optional<FaultPlace> place;
  /// The factor is the integer 0 if there is no penalty at all.
  std::optional<std::variant<std::int64_t, double>> factor;
  std::optional<double> penalized_fraction;
  std::optional<StepPoints> learning_rates;
  std::optional<Names> without_gradient;
  std::optional<std::size_t> not_trained;
  std::optional<double> balanced_accuracy;
  std::optional<double> chance;
  std::optional<double> error_ratio;
  std::optional<std::size_t> inputs;
  std::optional<std::size_t> violations;
  std::optional<double> largest_change;
  std::optional<SavedViolations> saved;
  std::optional<double> source_loss;
  std::optional<double> loss;
  std::optional<CurveSpread> spread;
  std::optional<std::vector<RunCurves>> runs;

  void declare(Fields& fields);
};

/// What a check claims about a correct program.
struct CheckClaim {
  std::string name;
  CheckKind kind = CheckKind::behaviour;
  std::string expected;
  /// This text names the kinds of bug that break the claim.
  std::string cause;
};

/// What a check concluded.
struct CheckAnswer {
  CheckVerdict verdict = CheckVerdict::pass;
  /// The reason says what was observed, or why nothing could be.
  std::string reason;
  CheckEvidence evidence;

  static CheckAnswer of(bool holds, std::string reason, CheckEvidence evidence = {}) {
    return {holds ? CheckVerdict::pass : CheckVerdict::fail, std::move(reason),
            std::move(evidence)};
  }
};

// NOLINTNEXTLINE(misc-multiple-inheritance): both bases are plain data.
struct CheckResult : CheckClaim, CheckAnswer {
  void declare(Fields& fields);

  /// Returns "passed", "FAILED", "inconclusive" or "not applicable".
  std::string verdict_word() const;
};

struct VerdictCounts {
  std::size_t pass = 0;
  std::size_t fail = 0;
  std::size_t inconclusive = 0;
  std::size_t not_applicable = 0;

  void declare(Fields& fields);
};

struct CheckSettingsSummary {
  bool full = false;
  double alpha = 0;
  double level = 0;
  std::size_t seeds = 0;

  void declare(Fields& fields);
};

struct MetamorphicResult : ProjectResult {
  /// With --curves this field is set, and `settings` and `curves_file` are not.
  std::optional<std::string> curves_read;
  std::optional<CheckSettingsSummary> settings;
  std::optional<std::string> curves_file;
  VerdictCounts counts;
  std::vector<CheckResult> checks;

  std::string kind() const override { return "metamorphic"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;
  void add_findings(report::Findings& findings, const GateNames& gates) const override;

  /// Appends a check and counts its verdict.
  void add(CheckResult check);
  std::vector<CheckResult> checks_with(CheckVerdict verdict) const;
  /// Returns a headline such as "2 of 10 checks failed".
  std::string headline() const;
};

/// The cost of the trials that are not stored yet.
struct TrialCost {
  double trainings = 0;
  std::size_t short_runs = 0;

  void declare(Fields& fields);
};

struct PlannedCheck {
  std::string name;
  bool applies = true;
  std::optional<std::string> reason;
  TrialCost cost;

  void declare(Fields& fields);
};

struct TrialEstimate {
  TrialCost cost;
  std::optional<double> seconds_per_training;
  int workers = 1;
  std::optional<double> seconds;

  void declare(Fields& fields);
};

/// The result of --dry-run.
struct MetamorphicPlan : ProjectResult {
  CheckSettingsSummary settings;
  std::vector<PlannedCheck> checks;
  TrialEstimate estimate;

  std::string kind() const override { return "metamorphic_plan"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;
};

}  // namespace deepassay::metamorphic
