#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "app/study/analysis.hpp"
#include "app/study/selection.hpp"
#include "stats/describe.hpp"

namespace deepassay::study {
namespace {

/// Two factors with many levels each would otherwise give a table that fills the memory.
constexpr std::size_t max_cells = 100'000;

double summarize(const std::vector<double>& numbers, SummaryStatistic summary) {
  if (summary == SummaryStatistic::median) return stats::quantile(numbers, 0.5);
  if (summary == SummaryStatistic::max) return std::ranges::max(numbers);
  if (summary == SummaryStatistic::sum) return std::reduce(numbers.begin(), numbers.end());
  return stats::mean(numbers);
}

SummaryCell describe_cell(const Observations& members, SummaryStatistic summary) {
  const std::vector<double> numbers = numbers_of(members);
  if (!numbers.empty()) {
    SummaryCell cell{numbers.size(), summarize(numbers, summary)};
    if (numbers.size() > 1) cell.deviation = std::sqrt(stats::sample_variance(numbers));
    return cell;
  }
  Names texts;
  for (const StudyObservation* member : members) {
    if (std::ranges::count(texts, member->value.get<std::string>()) == 0)
      texts.push_back(member->value);
  }
  return {.count = members.size(), .text = join_words(texts, ", ")};
}

/// Gives a table its rows and columns, in the order in which they are first asked for.
class TableBuilder {
 public:
  explicit TableBuilder(SummaryTable& table) : table_(table) {}

  std::size_t column(const SummaryColumn& column) {
    const auto [place, is_new] = columns_.emplace(plain_level(column.label), columns_.size());
    if (is_new) table_.columns.push_back(column);
    return place->second;
  }

  SummaryCell& cell(const Names& levels, std::size_t column) {
    Names key = levels;
    std::ranges::transform(levels, key.begin(), plain_level);
    const auto [place, is_new] = rows_.emplace(key, rows_.size());
    if (is_new) table_.rows.push_back({levels});
    std::vector<SummaryCell>& cells = table_.rows[place->second].cells;
    cells.resize(columns_.size());
    return cells[column];
  }

 private:
  SummaryTable& table_;
  std::map<std::string, std::size_t> columns_;
  std::map<Names, std::size_t> rows_;
};

/// Reads an enum's name. The default is its first value.
template <class Enum>
Enum read_word(const Setting* given) {
  return given != nullptr ? read_json<Enum>(given->word(enum_names(Enum{}))) : Enum{};
}

std::size_t column_of(TableBuilder& grid, const Names& factors, Names levels) {
  const std::string label = joined_levels(levels);
  const auto place = std::ranges::find(factors, "measure") - factors.begin();
  const std::string measure = place < std::ssize(factors) ? std::exchange(levels[place], "") : "";
  return grid.column({label, measure, joined_levels(levels)});
}

/// A published figure that no run matches still gets its row and its column.
void add_published(const Setting& lines, std::size_t row_factors, TableBuilder& grid) {
  if (!lines.is_list() || lines.items().empty())
    lines.fail("write it as rows, the first of which names the columns");
  const Names header = lines.items()[0].texts();
  for (const Setting& line : lines.items().subspan(1)) {
    if (line.items().size() != header.size() || header.size() <= row_factors)
      line.fail(
          "this row and the first must each have {} and then the same columns, as [epochs, loss] "
          "and [3, 0.5]",
          count_of(row_factors, "row label"));
    Names levels;
    for (const Setting& level : line.items().first(row_factors)) levels.push_back(level.text());
    for (std::size_t i = row_factors; i < header.size(); ++i) {
      if (!line.items()[i].is_null())
        grid.cell(levels, grid.column({header[i], "", header[i]})).published =
            line.items()[i].text();
    }
  }
}

}  // namespace

SummaryTable make_table(const Setting& entry, const Names& factors,
                        std::span<const StudyObservation> observations) {
  entry.allow_only(
      {"title", "where", "rows", "columns", "summary", "decimals", "published", "figure"});
  const ObservationSelection selection(entry, factors, observations);
  const Names row_factors = selection.factors_under(entry, "rows");
  Names column_factors = selection.factors_under(entry, "columns");
  if (std::ranges::find_first_of(row_factors, column_factors) != row_factors.end())
    entry.fail("a factor is under both 'rows' and 'columns'; keep one");
  Names measures;
  for (const ObservationGroup& group : selection.group(selection.observations(), {"measure"}))
    measures.push_back(group.levels[0]);
  // Different measures are never averaged.
  if (std::ranges::count(row_factors, "measure") + std::ranges::count(column_factors, "measure") ==
          0 &&
      (column_factors.empty() || measures.size() > 1))
    column_factors.insert(column_factors.begin(), "measure");
  SummaryTable table{
      .name = entry.name,
      .title = entry.find("title") != nullptr ? entry.at("title").text() : entry.name,
      .summary = read_word<SummaryStatistic>(entry.find("summary")),
      .figure = read_word<FigureStyle>(entry.find("figure")),
      .measures = measures,
      .unmatched = selection.unmatched(),
      .row_factors = row_factors};
  if (const Setting* decimals = entry.find("decimals"))
    table.decimals = static_cast<int>(decimals->integer(0, SummaryTable::max_decimals));
  const std::vector<ObservationGroup> rows = selection.group(selection.observations(), row_factors);
  const std::vector<ObservationGroup> columns =
      selection.group(selection.observations(), column_factors);
  if (rows.size() * columns.size() > max_cells)
    entry.fail("it has more than the limit of {} cells; narrow it with 'where'", max_cells);
  TableBuilder grid(table);
  for (const ObservationGroup& column : columns) column_of(grid, column_factors, column.levels);
  for (const ObservationGroup& row : rows) {
    for (const ObservationGroup& cell : selection.group(row.members, column_factors))
      grid.cell(row.levels, column_of(grid, column_factors, cell.levels)) =
          describe_cell(cell.members, table.summary);
  }
  if (const Setting* published = entry.find("published"))
    add_published(*published, row_factors.size(), grid);
  for (SummaryRow& row : table.rows) row.cells.resize(table.columns.size());
  return table;
}

}  // namespace deepassay::study
