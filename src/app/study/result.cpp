#include "app/study/result.hpp"

namespace deepassay::study {

void SummaryCell::declare(Fields& fields) {
  fields("count", count, "How many values it summarises");
  fields("value", value, "Their summary, if they are numbers");
  fields("deviation", deviation, "Their standard deviation, if there are several");
  fields("text", text, "The different values, if they are words");
  fields("published", published, "The published figure, as the study file writes it");
}

void SummaryColumn::declare(Fields& fields) {
  fields("label", label, "Its levels of all column factors");
  fields("measure", measure, "Its measure, if that is one of them");
  fields("series", series, "Its other levels, which give its colour in the figure");
}

void SummaryRow::declare(Fields& fields) {
  fields("levels", levels, "One for each row factor");
  fields("cells", cells, "One for each column");
}

void SummaryTable::declare(Fields& fields) {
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

void ComparedGroup::declare(Fields& fields) {
  fields("level", level, "Its level of `between`");
  fields("count", count, "How many values, or pairs, it has");
  fields("mean", mean, "Of those values");
  fields("median", median, "Of those values");
}

void GroupTest::declare(Fields& fields) {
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

void GroupComparison::declare(Fields& fields) {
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

void ListedRun::declare(Fields& fields) {
  fields("name", name, "Its part, its levels and its repeat");
  fields("labels", labels, "Its level of each factor");
  fields("command", command, "Without the flags that the study adds");
  fields("folder", folder, "Where its files are");
}

void EndedRun::declare(Fields& fields) {
  run.declare(fields);
  fields("status", status, "Whether it gave a result");
  fields("reason", reason, "Why it failed");
}

void StudyHeader::declare_fields(Fields& fields) {
  declare_version(fields);
  fields("title", title, "From the study file");
  fields("size", size, "The chosen one of the file's sizes");
}

void StudyPlan::declare_fields(Fields& fields) {
  StudyHeader::declare_fields(fields);
  fields("runs", runs, "The commands that it would run");
}

void StudyResult::declare_fields(Fields& fields) {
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

}  // namespace deepassay::study
