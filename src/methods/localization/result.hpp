// The results of `localize` and `localize --experiment`. result.cpp gives each field's meaning.
#pragma once

#include "methods/common/new_inputs.hpp"
#include "methods/result.hpp"

namespace deepassay::localization {

/// A focus selects the errors to explain: those of all inputs, of one class, or of one confusion.
struct Focus {
  std::optional<std::size_t> label;
  std::optional<std::size_t> predicted;

  auto operator<=>(const Focus&) const = default;
};

enum class RankingStatus : std::uint8_t { ranked, no_failing_inputs, no_passing_inputs };

inline Names enum_names(RankingStatus) {
  return {"ranked", "no_failing_inputs", "no_passing_inputs"};
}

struct Suspect {
  std::string layer;
  std::size_t index = 0;
  std::optional<double> score;
  std::size_t cf = 0;
  std::size_t uf = 0;
  std::size_t cs = 0;
  std::size_t us = 0;
  std::optional<double> stability;

  void declare(Fields& fields);
};

struct Silencing {
  std::size_t failing = 0;
  std::size_t passing = 0;
  std::size_t fixed = 0;
  std::size_t broken = 0;
  double random_fixed = 0;
  double random_broken = 0;

  void declare(Fields& fields);
};

struct SynthesisScore {
  /// Each prediction is a class, or the outputs of a regression.
  std::vector<std::variant<std::size_t, std::vector<float>>> predictions;
  std::size_t failures = 0;
  std::optional<std::size_t> hits;
  double loss = 0;
  double accuracy = 0;
  double mean_l1 = 0;

  void declare(Fields& fields);
};

struct SynthesisExample {
  std::size_t seed_row = 0;
  std::vector<float> target;
  std::vector<float> prediction;
  bool fails = false;
  std::string seed_png;
  std::string png;
  std::optional<std::string> description;

  void declare(Fields& fields);
};

struct SynthesisSummary {
  std::vector<std::size_t> seed_inputs;
  SynthesisScore exact;
  SynthesisScore stored;
  std::vector<SynthesisExample> examples;

  void declare(Fields& fields);
};

/// The suspects for one focus, and what the checks made of them.
struct SuspectList {
  Focus focus;
  RankingStatus status = RankingStatus::ranked;
  std::size_t passing = 0;
  std::size_t failing = 0;
  std::optional<double> loss;
  std::optional<double> accuracy;
  std::vector<Suspect> suspects;
  bool tie_at_cut = false;
  std::optional<std::size_t> overlap_with_class;
  std::optional<std::vector<double>> layer_scores;
  bool examined = false;
  std::optional<std::vector<std::vector<double>>> score_map;
  std::optional<double> stability;
  std::optional<Silencing> silencing;
  std::optional<SynthesisSummary> synthesis;

  void declare(Fields& fields);
};

struct CountedLayer {
  std::string name;
  std::size_t neurons = 0;
  std::vector<std::size_t> dead;

  void declare(Fields& fields);
};

struct AnalysedModel {
  enum class Origin : std::uint8_t { file, first_instance };

  Origin weights = Origin::file;
  std::size_t inputs = 0;
  double loss = 0;
  double accuracy = 0;
  Names classes;
  std::optional<std::vector<std::vector<std::size_t>>> confusion;
  std::vector<CountedLayer> layers;

  void declare(Fields& fields);
};

inline Names enum_names(AnalysedModel::Origin) { return {"file", "instance 0"}; }

/// The results of `localize` and of its experiment share these settings.
struct SynthesisSettings {
  std::string set;
  double star = 0;
  double step = 0;
  double distance = 0;
  std::size_t seed_inputs = 0;
  bool comparison = false;
  std::optional<std::string> compat;

  void declare(Fields& fields);
};

struct RankingSettings {
  SynthesisSettings shared;
  std::string formula;
  std::size_t top = 0;
  std::optional<double> threshold;
  std::size_t examine = 0;
  std::size_t sample = 0;
  std::size_t resamples = 0;
  std::size_t random_silencings = 0;

  void declare(Fields& fields);
};

struct LocalizationResult : ProjectResult {
  std::string kind() const override { return "localization"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;

  std::string headline() const;
  /// Returns "4 as 9", "class 4" or "all errors".
  std::string name_of(const Focus& focus) const;

  RankingSettings settings;
  AnalysedModel model;
  bool can_synthesize = false;
  /// The suspects for the focus that the settings ask for.
  SuspectList asked;
  /// The lists for related confusions and then related classes, with the most failures first.
  std::vector<SuspectList> related;
  std::size_t saved_failures = 0;
  SavedFailures saved;
  std::optional<Path> csv_folder;
};

/// The indices are the true and then the predicted class. A cell is empty if it had no run.
using PairCounts = std::vector<std::vector<std::optional<std::size_t>>>;

inline PairCounts no_pair_counts(std::size_t classes) {
  return {classes, PairCounts::value_type(classes)};
}

/// Shades each count by its fraction of `most`.
report::HeatTable count_table(std::string caption, const Names& classes, const PairCounts& counts,
                              double most);

struct SuspectOverlap {
  std::optional<double> mean;
  std::optional<double> min;
  std::optional<double> max;
  std::optional<double> deviation;
  PairCounts table;

  void declare(Fields& fields);
};

/// What the runs of whole classes, or those of pairs, achieved.
struct GranularityScore {
  std::size_t runs = 0;
  std::optional<double> loss;
  std::optional<double> accuracy;
  std::vector<std::size_t> kinds;
  PairCounts errors;

  void declare(Fields& fields);
};

struct FormulaAndTop {
  std::string formula;
  std::int64_t top = 0;

  void declare(Fields& fields);
};

struct SeriesSummary {
  FormulaAndTop ranking;
  SuspectOverlap overlap;
  GranularityScore classes;
  GranularityScore pairs;

  void declare(Fields& fields);
};

struct NetworkSummary {
  std::string name;
  AnalysedModel model;
  std::vector<SeriesSummary> series;

  void declare(Fields& fields);
};

struct ErrorKindsTest {
  FormulaAndTop ranking;
  double class_kinds = 0;
  double pair_kinds = 0;
  double p = 1;
  double effect_size = 0;
  bool significant = false;

  void declare(Fields& fields);
};

struct ExperimentResult : ProjectResult {
  std::string kind() const override { return "localization_experiment"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;

  SynthesisSettings settings;
  std::vector<NetworkSummary> networks;
  std::vector<ErrorKindsTest> tests;
  std::size_t runs = 0;
  Path runs_file;
};

}  // namespace deepassay::localization
