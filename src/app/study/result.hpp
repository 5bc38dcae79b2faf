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

  void declare(Fields& fields) {
    fields("count", count, "How many values it summarises");
    fields("value", value, "Their summary, if they are numbers");
    fields("deviation", deviation, "Their standard deviation, if there are several");
    fields("text", text, "The different values, if they are words");
    fields("published", published, "The published figure, as the study file writes it");
  }
};

struct SummaryColumn {
  std::string label;
  std::string measure;
  std::string series;

  void declare(Fields& fields) {
    fields("label", label, "Its levels of all column factors");
    fields("measure", measure, "Its measure, if that is one of them");
    fields("series", series, "Its other levels, which give its colour in the figure");
  }
};

struct SummaryRow {
  Names levels;
  std::vector<SummaryCell> cells;

  void declare(Fields& fields) {
    fields("levels", levels, "One for each row factor");
    fields("cells", cells, "One for each column");
  }
};

enum class SummaryStatistic : std::uint8_t { mean, mean_sd, median, max, sum };
inline Names enum_names(SummaryStatistic) { return {"mean", "mean_sd", "median", "max", "sum"}; }

enum class FigureStyle : std::uint8_t { dots, lines, none };
inline Names enum_names(FigureStyle) { return {"dots", "lines", "none"}; }

/// An entry of `tables:`. Each row has a level for each row factor and a cell for each column.
struct SummaryTable {
  /// A double holds about 15 digits, so further decimals would mostly show rounding error.
  static constexpr int max_decimals = 12;

  std::string name;
  std::string title;
  SummaryStatistic summary = SummaryStatistic::mean;
  std::optional<int> decimals;
  FigureStyle figure = FigureStyle::dots;
  Names measures;
  Names unmatched;
  Names row_factors;
  std::vector<SummaryColumn> columns;
  std::vector<SummaryRow> rows;

  void declare(Fields& fields) {
    fields("name", name, "Its key in the study file");
    fields("title", title, "By default its name");
    fields("summary", summary, "What a cell shows of its values");
    fields("decimals", decimals, "Null for four significant digits");
    fields("figure", figure, "How it is drawn");
    fields("measures", measures, "The measures that it shows");
    fields("unmatched", unmatched, "The levels of `where` that no observation has");
    fields("row_factors", row_factors, "The factors that label its rows");
    fields("columns", columns, "In their order");
    fields("rows", rows, "In their order");
    const auto fits = [&](const SummaryRow& row) {
      return row.levels.size() == row_factors.size() && row.cells.size() == columns.size();
    };
    require_json(std::ranges::all_of(rows, fits), "a table whose rows fit its columns");
  }
};

struct ComparedGroup {
  std::string level;
  std::size_t count = 0;
  double mean = 0;
  double median = 0;

  void declare(Fields& fields) {
    fields("level", level, "Its level of `between`");
    fields("count", count, "How many values, or pairs, it has");
    fields("mean", mean, "Of those values");
    fields("median", median, "Of those values");
  }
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

  void declare(Fields& fields) {
    fields("levels", levels, "One for each factor of `for_each`");
    fields("first", first, "One group");
    fields("second", second, "The group that it is compared with");
    fields("statistic", statistic, "Of the rank test");
    fields("p", p, "Two-sided");
    fields("a12", a12, "The probability that a value of the first group is the larger");
    fields("rank_biserial", rank_biserial, "The rank test's effect size, from -1 to 1");
    fields("cohens_d", cohens_d, "Null unless each group has several values, all finite");
    fields("p_holm", p_holm, "With Holm's correction over all tests of this comparison");
  }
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

  void declare(Fields& fields) {
    fields("name", name, "Its key in the study file");
    fields("title", title, "By default its name");
    fields("test", test, "Wilcoxon's signed-rank test if the values are paired");
    fields("between", between, "The factor whose levels are compared");
    fields("for_each", for_each, "The factors that split it into separate tests");
    fields("paired_by", paired_by, "The factors that pair the values");
    fields("unmatched", unmatched, "The levels of `where` that no observation has");
    fields("tests", tests, "One for each pair of groups");
    const auto fits = [&](const GroupTest& one) { return one.levels.size() == for_each.size(); };
    require_json(std::ranges::all_of(tests, fits), "a comparison whose tests fit its factors");
  }
};

struct ListedRun {
  std::string name;
  Levels labels;
  std::string command;
  Path folder;

  void declare(Fields& fields) {
    fields("name", name, "Its part, its levels and its repeat");
    fields("labels", labels, "Its level of each factor");
    fields("command", command, "Without the flags that the study adds");
    fields("folder", folder, "Where its files are");
  }
};

struct EndedRun {
  enum class Status : std::uint8_t { done, failed };

  ListedRun run;
  Status status = Status::done;
  std::optional<std::string> reason;

  void declare(Fields& fields) {
    run.declare(fields);
    fields("status", status, "Whether it gave a result");
    fields("reason", reason, "Why it failed");
  }
};

inline Names enum_names(EndedRun::Status) { return {"done", "failed"}; }

/// A study's result and its plan both start with these fields.
struct StudyHeader : Result {
  std::string title;
  std::optional<std::string> size;

  void declare_fields(Fields& fields) override {
    declare_version(fields);
    fields("title", title, "From the study file");
    fields("size", size, "The chosen one of the file's sizes");
  }
  std::string title_with_size() const { return size ? title + " (" + *size + ")" : title; }
};

struct StudyPlan : StudyHeader {
  std::vector<ListedRun> runs;

  std::string kind() const override { return "study_plan"; }
  void declare_fields(Fields& fields) override {
    StudyHeader::declare_fields(fields);
    fields("runs", runs, "The commands that it would run");
  }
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
  std::vector<StudyObservation> observations;

  std::string kind() const override { return "study"; }
  void declare_fields(Fields& fields) override {
    StudyHeader::declare_fields(fields);
    fields("runs_started", runs_started, "How many of the runs this command had to do");
    fields("timing", timing, "All that depends on the machine's speed");
    fields("notes", notes, "From the study file");
    fields("factors", factors, "The columns of study.csv before `value`");
    fields("tables", tables, "Those of the study file");
    fields("comparisons", comparisons, "Those of the study file");
    fields("warnings", warnings, "Measures, tables and comparisons that found nothing");
    fields("runs", runs, "The commands that it consists of");
    fields("observations", observations, "Every value that a measure found");
  }
  report::Document document() const override;
  /// Returns the tidy CSV, each table in LaTeX and Markdown, and each figure.
  OutputFiles files() const override;

  std::size_t failed_runs() const {
    return std::ranges::count(runs, EndedRun::Status::failed, &EndedRun::status);
  }
};

}  // namespace deepassay::study
