#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "app/study/analysis.hpp"
#include "stats/describe.hpp"

namespace deepassay::study {
namespace {

constexpr std::size_t max_cells = 100'000;

double summarize(const std::vector<double>& numbers, const std::string& summary) {
  if (summary == "median") return stats::quantile(numbers, 0.5);
  if (summary == "max") return std::ranges::max(numbers);
  if (summary == "sum") return std::reduce(numbers.begin(), numbers.end());
  return stats::mean(numbers);
}

Json empty_cell() {
  return {{"count", 0},
          {"value", nullptr},
          {"deviation", nullptr},
          {"text", nullptr},
          {"published", nullptr}};
}

Json describe_cell(const Observations& members, const std::string& summary) {
  Json cell = empty_cell();
  const std::vector<double> numbers = numbers_of(members);
  cell["count"] = numbers.empty() ? members.size() : numbers.size();
  if (!numbers.empty()) cell["value"] = json_number(summarize(numbers, summary));
  if (numbers.size() > 1)
    cell["deviation"] = json_number(std::sqrt(stats::sample_variance(numbers)));
  Names texts;
  for (const Json* member : numbers.empty() ? members : Observations()) {
    if (std::ranges::count(texts, member->at("value").get<std::string>()) == 0)
      texts.push_back(member->at("value"));
  }
  if (!texts.empty()) cell["text"] = join_words(texts, ", ");
  return cell;
}

/// Rows and columns in the order in which they are first asked for.
class Grid {
 public:
  std::size_t column(const std::string& label, const std::string& measure,
                     const std::string& series) {
    const auto [place, is_new] = column_places_.emplace(plain_level(label), columns_.size());
    if (is_new) columns_.push_back({{"label", label}, {"measure", measure}, {"series", series}});
    return place->second;
  }

  Json& cell(const Names& levels, std::size_t column) {
    Names key = levels;
    std::ranges::transform(levels, key.begin(), plain_level);
    const auto [place, is_new] = row_places_.emplace(key, rows_.size());
    if (is_new) rows_.push_back({{"levels", levels}, {"cells", Json::array()}});
    Json& cells = rows_[place->second]["cells"];
    while (cells.size() <= column) cells.push_back(empty_cell());
    return cells[column];
  }

  Json json() {
    for (const auto& [levels, place] : row_places_) cell(levels, columns_.size() - 1);
    return {{"columns", columns_}, {"rows", rows_}};
  }

 private:
  Json columns_ = Json::array();
  Json rows_ = Json::array();
  std::map<std::string, std::size_t> column_places_;
  std::map<Names, std::size_t> row_places_;
};

std::size_t column_of(Grid& grid, const Names& factors, Names levels) {
  const std::string label = joined_levels(levels);
  const auto place = std::ranges::find(factors, "measure") - factors.begin();
  const std::string measure = place < std::ssize(factors) ? std::exchange(levels[place], "") : "";
  return grid.column(label, measure, joined_levels(levels));
}

/// What we did not run gets a row or a column all the same.
void add_published(const Setting& lines, std::size_t row_factors, Grid& grid) {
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
        grid.cell(levels, grid.column(header[i], "", header[i]))["published"] =
            line.items()[i].text();
    }
  }
}

}  // namespace

Json make_table(const Setting& entry, const Names& factors, std::span<const Json> observations) {
  entry.allow_only(
      {"title", "where", "rows", "columns", "summary", "decimals", "published", "figure"});
  const auto word = [&](const char* key, const Names& words) {
    return entry.find(key) != nullptr ? entry.at(key).word(words) : words[0];
  };
  const Selection selection(entry, factors, observations);
  const Names row_factors = selection.factors_under(entry, "rows");
  Names column_factors = selection.factors_under(entry, "columns");
  if (std::ranges::find_first_of(row_factors, column_factors) != row_factors.end())
    entry.fail("a factor is under both 'rows' and 'columns'; keep one");
  Names measures;
  for (const Group& group : selection.group(selection.observations(), {"measure"}))
    measures.push_back(group.levels[0]);
  // Different measures are never averaged.
  if (std::ranges::count(row_factors, "measure") + std::ranges::count(column_factors, "measure") ==
          0 &&
      (column_factors.empty() || measures.size() > 1))
    column_factors.insert(column_factors.begin(), "measure");
  const std::string summary = word("summary", {"mean", "mean_sd", "median", "max", "sum"});
  const std::vector<Group> rows = selection.group(selection.observations(), row_factors);
  const std::vector<Group> columns = selection.group(selection.observations(), column_factors);
  if (rows.size() * columns.size() > max_cells)
    entry.fail("it has more than the limit of {} cells; narrow it with 'where'", max_cells);
  Grid grid;
  for (const Group& column : columns) column_of(grid, column_factors, column.levels);
  for (const Group& row : rows) {
    for (const Group& cell : selection.group(row.members, column_factors))
      grid.cell(row.levels, column_of(grid, column_factors, cell.levels)) =
          describe_cell(cell.members, summary);
  }
  if (const Setting* published = entry.find("published"))
    add_published(*published, row_factors.size(), grid);
  const Setting* decimals = entry.find("decimals");
  Json table{{"name", entry.name},
             {"title", entry.find("title") != nullptr ? entry.at("title").text() : entry.name},
             {"summary", summary},
             {"decimals", decimals != nullptr ? Json(decimals->integer(0, 12)) : Json()},
             {"figure", word("figure", {"dots", "lines", "none"})},
             {"measures", measures},
             {"unmatched", selection.unmatched()},
             {"row_factors", row_factors}};
  table.update(grid.json());
  return table;
}

}  // namespace deepassay::study
