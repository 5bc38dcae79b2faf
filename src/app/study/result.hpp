#pragma once

#include <algorithm>

#include "app/study/observation.hpp"
#include "methods/result.hpp"

namespace deepassay::study {

struct SummaryCell {
  std::size_t count = 0;
  std::optional<double> value;
  std::optional<double> deviation;
  std::optional<std::string> text;
  std::optional<std::string> published;

  void declare(Fields& fields);
};

struct SummaryColumn {
  std::string label;
  std::string measure;
  std::string series;

  void declare(Fields& fields);
};

struct SummaryRow {
  Names levels;
  std::vector<SummaryCell> cells;

  void declare(Fields& fields);
};

enum class CellSummary : std::uint8_t { mean, mean_sd, median, max, sum };
inline Names enum_names(CellSummary) { return {"mean", "mean_sd", "median", "max", "sum"}; }

enum class FigureStyle : std::uint8_t { dots, lines, none };
inline Names enum_names(FigureStyle) { return {"dots", "lines", "none"}; }

/// An entry of `tables:`. Each row has a level for each row factor and a cell for each column.
struct SummaryTable {
  static constexpr int max_decimals = 12;

  std::string name;
  std::string title;
  CellSummary summary = CellSummary::mean;
  std::optional<int> decimals;
  FigureStyle figure = FigureStyle::dots;
  Names measures;
  Names unmatched;
  Names row_factors;
  std::vector<SummaryColumn> columns;
  std::vector<SummaryRow> rows;

  void declare(Fields& fields);
};

struct ComparedGroup {
  std::string level;
  std::size_t count = 0;
  double mean = 0;
  double median = 0;

  void declare(Fields& fields);
};

struct GroupTest {
  Names levels;
  ComparedGroup first;
  ComparedGroup second;
  double statistic = 0;
  double p = 1;
  double a12 = 0;
  double rank_biserial = 0;
  std::optional<double> cohens_d;
  double p_holm = 1;

  void declare(Fields& fields);
};

enum class GroupTestKind : std::uint8_t { mann_whitney, wilcoxon };
inline Names enum_names(GroupTestKind) { return {"mann_whitney", "wilcoxon"}; }

/// An entry of `comparisons:`.
struct GroupComparison {
  std::string name;
  std::string title;
  GroupTestKind test = GroupTestKind::mann_whitney;
  std::string between;
  Names for_each;
  Names paired_by;
  Names unmatched;
  std::vector<GroupTest> tests;

  void declare(Fields& fields);
};

struct ListedRun {
  std::string name;
  Levels labels;
  std::string command;
  Path folder;

  void declare(Fields& fields);
};

struct EndedRun {
  enum class Status : std::uint8_t { done, failed };

  ListedRun run;
  Status status = Status::done;
  std::optional<std::string> reason;

  void declare(Fields& fields);
};

inline Names enum_names(EndedRun::Status) { return {"done", "failed"}; }

/// What a study and its plan both start with.
struct StudyHeader : Result {
  std::string title;
  std::optional<std::string> size;

  void declare_fields(Fields& fields) override;
  std::string title_with_size() const { return size ? title + " (" + *size + ")" : title; }
};

struct StudyPlan : StudyHeader {
  std::vector<ListedRun> runs;

  std::string kind() const override { return "study_plan"; }
  void declare_fields(Fields& fields) override;
  report::Document document() const override;
};

struct StudyResult : StudyHeader {
  std::size_t runs_started = 0;
  Timing timing;
  Names notes;
  Names factors;
  std::vector<SummaryTable> tables;
  std::vector<GroupComparison> comparisons;
  Names warnings;
  std::vector<EndedRun> runs;
  std::vector<Observation> observations;

  std::string kind() const override { return "study"; }
  void declare_fields(Fields& fields) override;
  report::Document document() const override;
  /// The tidy CSV, each table in LaTeX and Markdown, and each figure.
  OutputFiles files() const override;

  std::size_t failed_runs() const {
    return std::ranges::count(runs, EndedRun::Status::failed, &EndedRun::status);
  }
};

}  // namespace deepassay::study
