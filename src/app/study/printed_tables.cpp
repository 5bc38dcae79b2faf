#include <cmath>

#include "app/study/presentation.hpp"
#include "report/numbers.hpp"

namespace deepassay::study {
namespace {

std::string digits_of(std::optional<double> value, std::optional<int> decimals) {
  if (!value || !decimals || !(std::abs(*value) < 1e6)) return report::format_metric(value);
  return fmt::format("{:.{}f}", *value, std::clamp(*decimals, 0, SummaryTable::max_decimals));
}

std::string cell_text(const SummaryCell& cell, const SummaryTable& table) {
  std::string text = cell.text.value_or(digits_of(cell.value, table.decimals));
  if (table.summary == SummaryStatistic::mean_sd && cell.deviation)
    text += " ± " + digits_of(cell.deviation, table.decimals);
  return cell.published ? fmt::format("{} ({})", text, *cell.published) : text;
}

std::string caption_of(const SummaryTable& table) {
  // These names follow the order of SummaryStatistic.
  const Names summaries{"Means", "Means and standard deviations", "Medians", "The largest", "Sums"};
  std::size_t least = SIZE_MAX;
  std::size_t most = 0;
  bool has_published = false;
  for (const SummaryRow& row : table.rows) {
    for (const SummaryCell& cell : row.cells) {
      if (cell.count > 0) least = std::min(least, cell.count);
      most = std::max(most, cell.count);
      has_published = has_published || cell.published;
    }
  }
  std::string caption;
  if (table.measures.size() == 1 && !table.columns.empty() && table.columns[0].measure.empty())
    caption = fmt::format("The measure is {}. ", table.measures[0]);
  if (most > 1) {
    caption +=
        fmt::format("{} of {}{} values. ", summaries[static_cast<std::size_t>(table.summary)],
                    least < most ? fmt::format("{} to ", least) : "", most);
  }
  return std::string(trim(caption + (has_published ? "Published figures are in brackets." : "")));
}

report::Table labelled_table(Names labels, const Names& numbers) {
  const std::string sides = std::string(labels.size(), '<') + std::string(numbers.size(), '>');
  labels.insert(labels.end(), numbers.begin(), numbers.end());
  return report::Table(labels, sides);
}

PrintedTable print(const SummaryTable& summary) {
  Names columns;
  std::ranges::transform(summary.columns, std::back_inserter(columns), &SummaryColumn::label);
  report::Table table = labelled_table(summary.row_factors, columns);
  for (const SummaryRow& row : summary.rows) {
    table.add_plain(row.levels);
    for (const SummaryCell& cell : row.cells)
      table.rows.back().emplace_back(cell_text(cell, summary));
  }
  return {summary.name, summary.title, caption_of(summary), table};
}

PrintedTable print(const GroupComparison& comparison) {
  using report::format_metric;
  Names labels = comparison.for_each;
  labels.insert(labels.end(), {"first", "second"});
  report::Table table = labelled_table(labels, {"n", "means", "p", "Holm's p", "A12", "Cohen's d"});
  for (const GroupTest& test : comparison.tests) {
    Names row = test.levels;
    row.insert(row.end(), {test.first.level, test.second.level,
                           fmt::format("{}, {}", test.first.count, test.second.count),
                           format_metric(test.first.mean) + ", " + format_metric(test.second.mean),
                           report::format_p(test.p), report::format_p(test.p_holm),
                           report::format_score(test.a12), digits_of(test.cohens_d, 2)});
    table.add_plain(row);
  }
  const std::string test =
      comparison.test == GroupTestKind::mann_whitney
          ? "Mann and Whitney's U test"
          : "Wilcoxon's signed-rank test, paired by " + join_words(comparison.paired_by);
  return {comparison.name, comparison.title,
          test + "; two-sided. A12 is the probability that the first is larger.", table};
}

}  // namespace

std::vector<PrintedTable> printed_tables(const StudyResult& result) {
  std::vector<PrintedTable> all;
  all.reserve(result.tables.size() + result.comparisons.size());
  for (const SummaryTable& table : result.tables) all.push_back(print(table));
  for (const GroupComparison& comparison : result.comparisons) all.push_back(print(comparison));
  if (const std::size_t failed = result.failed_runs(); failed > 0) {
    for (PrintedTable& table : all)
      table.caption += fmt::format(" The study lacks {}.", count_of(failed, "failed run"));
  }
  return all;
}

}  // namespace deepassay::study
