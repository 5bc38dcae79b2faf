// The results of `map` and `generate`.
#pragma once

#include "methods/common/new_inputs.hpp"
#include "methods/generation/grid.hpp"
#include "methods/generation/labels/label_summary.hpp"
#include "methods/generation/settings.hpp"
#include "methods/generation/slices/slice_summary.hpp"
#include "methods/result.hpp"

namespace deepassay::generation {

/// This `check` names the finding of `generate`, so that a successful repair can change its advice.
inline constexpr const char* new_failures_check = "new_failures";

struct FeatureSummary {
  std::string name;
  std::string meaning;
  std::array<double, 2> bounds{};
  bool whole = true;
  Names levels;
  std::vector<std::array<double, 2>> ranges;
  bool is_date = false;

  void declare(Fields& fields);
  /// Describes one cell's values, as "4 to 9" or as a category's name.
  std::string range_words(std::size_t index) const;
};

struct CellSummary {
  MapCell cell{};
  std::size_t inputs = 0;
  std::size_t failures = 0;
  std::optional<double> rate;
  std::optional<std::array<double, 2>> interval;
  Shade shade = Shade::white;
  bool thin = false;
  bool highlighted = false;

  void declare(Fields& fields);
  /// Returns the interval's lower end, which ranks cells without favouring small ones.
  double least_rate() const { return interval ? (*interval)[0] : 0; }
};

struct MapSummary {
  std::size_t inputs = 0;
  std::size_t failures = 0;
  std::size_t outside = 0;
  std::size_t outside_failures = 0;
  std::vector<CellSummary> cells;

  void declare(Fields& fields);
  /// Returns up to `most` cells with failures, by their least rate.
  std::vector<CellSummary> worst_cells(std::size_t most) const;
};

/// A run of words in the difference between a new text and its seed.
struct TextRun {
  enum class Change : std::uint8_t { kept, removed, added };

  Change change = Change::kept;
  std::string text;

  void declare(Fields& fields);
};

inline Names enum_names(TextRun::Change) { return {"kept", "removed", "added"}; }

/// Shows a new input beside its seed: as two images, or as the difference of two texts.
struct InputPreview {
  std::optional<std::string> seed_png;
  std::optional<std::string> png;
  std::optional<std::vector<TextRun>> difference;
};

struct GeneratedFailure {
  std::size_t seed_row = 0;
  FeatureValues values{};
  std::optional<MapCell> cell;
  std::vector<float> target;
  std::vector<float> prediction;
  std::optional<bool> doubted;
  bool vetted = false;
  InputPreview preview;
  std::optional<std::string> mistake;

  void declare(Fields& fields);
};

/// One of the set's own inputs on which the model fails.
struct FailingInput {
  std::size_t row = 0;
  MapCell cell{};
  std::string mistake;
  std::optional<std::string> png;
  std::optional<std::string> text;

  void declare(Fields& fields);
};

enum class SearchEnd : std::uint8_t { budget, full, exhausted, interrupted };

inline Names enum_names(SearchEnd) { return {"budget", "full", "exhausted", "interrupted"}; }

struct SearchTiming {
  double seconds = 0;
  double model_seconds = 0;
  double search_seconds = 0;

  void declare(Fields& fields);
};

struct SearchEffort {
  std::string search;
  std::size_t evaluations = 0;
  SearchEnd ended = SearchEnd::budget;
  SearchTiming timing;

  void declare(Fields& fields);
};

struct Exploration {
  SearchEffort effort;
  MapSummary map;
  std::size_t failing_elites = 0;
  std::vector<GeneratedFailure> failures;

  void declare(Fields& fields);
};

struct SearchSummary {
  SearchEffort effort;
  std::size_t close = 0;
  std::size_t on_target = 0;
  std::optional<int> nearest;
  std::size_t distinct_seeds = 0;
  std::optional<double> mean_nearest_distance;
  double close_diversity = 0;
  double on_target_diversity = 0;

  void declare(Fields& fields);
};

struct LayoutDot {
  std::size_t search = 0;
  std::size_t cluster = 0;
  double x = 0;
  double y = 0;

  void declare(Fields& fields);
};

struct TargetSummary {
  CellSummary before;
  MapCell cell{};
  std::size_t close = 0;
  std::size_t on_target = 0;
  std::vector<SearchSummary> searches;
  std::vector<LayoutDot> layout;
  std::vector<GeneratedFailure> failures;
  std::optional<std::string> slice;

  void declare(Fields& fields);
};

/// Only `generate` has these settings.
struct ArchiveSettings {
  DistanceSpace space = DistanceSpace::input;
  std::size_t archive = 0;
  bool until_full = false;
};

struct MappingSettings {
  std::string set;
  std::optional<std::string> domain;
  std::optional<double> threshold;
  CellEdges edges = CellEdges::even;
  Guards guards = Guards::strict;
  bool ramp = false;
  double strength = 1;
  std::size_t population = 0;
  SearchBudget budget;
  bool has_own_map = false;
  bool has_own_threshold = false;
  std::optional<ArchiveSettings> of_archive;

  void declare(Fields& fields);
};

struct ExportedFailures : SavedFailures {
  Path table_file;

  void declare_with_table(Fields& fields);
};

/// The results of `map` and `generate` both hold this map of the studied inputs.
struct MappingResult : ProjectResult {
  MappingSettings settings;
  std::optional<std::size_t> studied_class;
  Names classes;
  std::optional<std::string> failure_meaning;
  std::array<FeatureSummary, 2> features;
  std::size_t seeds = 0;
  MapSummary map;

  void declare_body(Fields& fields) override;
  bool has_two_features() const { return !features[1].name.empty(); }
  /// Returns "3,12", as --target takes it.
  std::string cell_index(const MapCell& cell) const;
  /// Returns "moves 9, luminosity 2 to 10".
  std::string cell_words(const MapCell& cell) const;
  /// Returns "cat, predicted dog".
  std::string mistake_words(const GeneratedFailure& failure) const;
};

struct MapResult : MappingResult {
  /// An earlier release did not look for slices, so its result must not say that there are none.
  bool has_slices = false;
  std::optional<double> score;
  std::vector<double> instance_scores;
  std::vector<SliceSummary> slices;
  std::vector<DoubtfulLabel> doubtful_labels;
  std::optional<LabelReview> label_review;
  bool can_generate = false;
  bool can_train = false;
  Names project_flags;
  std::vector<CellSummary> suggested_targets;
  std::vector<FailingInput> failing_inputs;
  std::optional<Exploration> exploration;
  std::optional<ExportedFailures> exported;

  std::string kind() const override { return "map"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;
  void add_findings(report::Findings& findings, const GateNames& gates) const override;
  std::string headline() const;
  /// Returns a finding for each slice, and one for the labels if any is doubted.
  report::Findings all_findings() const;
};

struct GenerationResult : MappingResult {
  std::size_t close = 0;
  std::size_t on_target = 0;
  bool interrupted = false;
  bool can_repair = false;
  MapSummary map_after;
  std::vector<TargetSummary> targets;
  ExportedFailures exported;

  std::string kind() const override { return "generation"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;
  void add_findings(report::Findings& findings, const GateNames& gates) const override;
  /// Returns the rows of the saved failures that can be learned from without a person's review.
  std::vector<std::size_t> vetted_rows() const;
};

}  // namespace deepassay::generation
