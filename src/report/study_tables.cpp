#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/findings.hpp"
#include "report/study.hpp"

namespace deepassay::report {
namespace {

std::string digits_of(const Json& value, const Json& decimals) {
  if (!value.is_number() || decimals.is_null() || std::abs(value.get<double>()) >= 1e6)
    return format_metric(value);
  return fmt::format("{:.{}f}", value.get<double>(), decimals.get<int>());
}

std::string cell_text(const Json& cell, const Json& table) {
  std::string text = cell.at("text").is_null() ? digits_of(cell.at("value"), table.at("decimals"))
                                               : text_of(cell.at("text"));
  if (table.at("summary") == "mean_sd" && !cell.at("deviation").is_null())
    text += " ± " + digits_of(cell.at("deviation"), table.at("decimals"));
  if (!cell.at("published").is_null()) text += fmt::format(" ({})", text_of(cell.at("published")));
  return text;
}

std::string caption_of(const Json& table) {
  static const std::map<std::string, std::string> words{
      {"mean", "Means"},
      {"mean_sd", "Means and standard deviations"},
      {"median", "Medians"},
      {"max", "The largest"},
      {"sum", "Sums"}};
  std::size_t least = SIZE_MAX;
  std::size_t most = 0;
  bool has_published = false;
  for (const Json& row : table.at("rows")) {
    for (const Json& cell : row.at("cells")) {
      const std::size_t count = cell.at("count");
      if (count > 0) least = std::min(least, count);
      most = std::max(most, count);
      has_published = has_published || !cell.at("published").is_null();
    }
  }
  std::string caption;
  if (table.at("measures").size() == 1 && text_of(table.at("columns").at(0).at("measure")).empty())
    caption = fmt::format("The measure is {}. ", text_of(table.at("measures").at(0)));
  if (most > 1) {
    caption += fmt::format("{} of {}{} values. ", words.at(table.at("summary")),
                           least < most ? fmt::format("{} to ", least) : "", most);
  }
  return std::string(trim(caption + (has_published ? "Published figures are in brackets." : "")));
}

StudyTable of_table(const Json& table) {
  const Names factors = table.at("row_factors");
  StudyTable made{
      table.at("name"), table.at("title"), caption_of(table), {factors}, factors.size()};
  for (const Json& column : table.at("columns")) made.lines[0].push_back(column.at("label"));
  for (const Json& row : table.at("rows")) {
    Names& line = made.lines.emplace_back(row.at("levels").get<Names>());
    for (const Json& cell : row.at("cells")) line.push_back(cell_text(cell, table));
  }
  return made;
}

StudyTable of_comparison(const Json& comparison) {
  const Names paired_by = comparison.at("paired_by");
  Names header = comparison.at("for_each");
  const std::size_t labels = header.size() + 2;
  header.insert(header.end(),
                {"first", "second", "n", "means", "p", "Holm's p", "A12", "Cohen's d"});
  const std::string test = paired_by.empty()
                               ? "Mann and Whitney's U test"
                               : "Wilcoxon's signed-rank test, paired by " + join_words(paired_by);
  StudyTable made{comparison.at("name"),
                  comparison.at("title"),
                  test + "; two-sided. A12 is the chance that the first is larger.",
                  {header},
                  labels};
  for (const Json& row : comparison.at("tests")) {
    const Json& first = row.at("first");
    const Json& second = row.at("second");
    Names& line = made.lines.emplace_back(row.at("levels").get<Names>());
    line.insert(line.end(),
                {text_of(first.at("level")), text_of(second.at("level")),
                 text_of(first.at("count")) + ", " + text_of(second.at("count")),
                 format_metric(first.at("mean")) + ", " + format_metric(second.at("mean")),
                 format_p(row.at("p")), format_p(row.at("p_holm")), format_score(row.at("a12")),
                 digits_of(row.at("cohens_d"), 2)});
  }
  return made;
}

}  // namespace

std::string StudyTable::alignment() const {
  return std::string(label_columns, '<') + std::string(lines[0].size() - label_columns, '>');
}

std::vector<StudyTable> study_tables(const Json& result) {
  std::vector<StudyTable> all;
  for (const Json& table : result.at("tables")) all.push_back(of_table(table));
  for (const Json& comparison : result.at("comparisons")) all.push_back(of_comparison(comparison));
  if (const std::size_t failed = failed_runs(result); failed > 0) {
    for (StudyTable& table : all)
      table.caption += fmt::format(" The study lacks {}.", count_of(failed, "failed run"));
  }
  return all;
}

std::size_t failed_runs(const Json& result) {
  return std::ranges::count_if(result.at("runs"),
                               [](const Json& run) { return run.at("status") != "done"; });
}

}  // namespace deepassay::report
