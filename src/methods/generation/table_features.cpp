#include "methods/generation/table_features.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "core/folder.hpp"
#include "core/interrupt.hpp"
#include "data/sources/table_origin.hpp"
#include "formats/bytes.hpp"
#include "formats/dates.hpp"
#include "formats/table.hpp"
#include "formats/table_ids.hpp"
#include "project/presentation.hpp"

namespace deepassay::generation {
namespace {

/// Collects one column. Its cells are read as numbers until one is none, and a second pass then
/// reads them all as words, which may turn out to be dates.
class ColumnReader {
 public:
  /// The table tells how its numbers and missing values are written, and must outlive the reader.
  explicit ColumnReader(const Csv& table) : table_(&table) {}

  bool holds_words() const { return holds_words_; }

  void add(std::string_view cell) {
    if (holds_words_) return;
    const std::optional<double> value = table_->number(cell);
    if (value && std::isfinite(*value) && !table_->is_marked_missing(*value)) {
      values_.push_back(*value);
    } else if (table_->is_missing(cell)) {
      values_.push_back(std::nan(""));
      blanks_.emplace(cell);
    } else {
      holds_words_ = true;
      values_.clear();
    }
  }

  void add_word(std::string_view cell) {
    // Whether NA is a word shows only beside the others.
    if (cell != "NA" && table_->is_missing(cell)) {
      values_.push_back(std::nan(""));
      blanks_.emplace(cell);
      return;
    }
    values_.push_back(static_cast<double>(words_.emplace(cell, words_.size()).first->second));
  }

  /// `picked` lists the rows that are in the set, and is empty if all are.
  TableFeature finish(std::string name, std::span<const std::size_t> picked) && {
    if (words_.contains("NA")) settle_na();
    if (!picked.empty()) {
      std::vector<double> chosen;
      chosen.reserve(picked.size());
      for (const std::size_t row : picked) chosen.push_back(values_[row]);
      values_ = std::move(chosen);
    }
    const std::optional<DateOrder> date_order = holds_words_ ? read_dates() : std::nullopt;
    const Names levels = holds_words_ && !date_order ? sort_words() : Names();
    const auto is_known = [](double value) { return !std::isnan(value); };
    const auto first = std::ranges::find_if(values_, is_known);
    const bool varies = std::any_of(
        first, values_.end(), [&](double value) { return is_known(value) && value != *first; });
    TableFeature column{.feature = feature_of_rows(std::move(name), "a column of the table",
                                                   std::move(values_), levels),

                        .is_telling = varies};
    column.feature.source = Feature::Source::column;
    column.feature.is_date = column.feature.is_time = date_order.has_value();
    column.feature.is_day_first = date_order == DateOrder::day_first;
    column.feature.blanks = {blanks_.begin(), blanks_.end()};
    return column;
  }

 private:
  void settle_na() {
    Names others;
    for (const auto& [word, number] : words_) {
      if (word != "NA") others.push_back(word);
    }
    if (!table_->is_missing("NA") || table_->is_na_a_code(others)) return;
    // The last word takes the place of NA, so that the numbers have no gap.
    const std::size_t freed = words_.extract("NA").mapped();
    for (auto& [word, number] : words_) number = number == words_.size() ? freed : number;
    std::ranges::replace(values_, static_cast<double>(freed), std::nan(""));
    std::ranges::replace(values_, static_cast<double>(words_.size()), static_cast<double>(freed));
    blanks_.emplace("NA");
  }

  /// Turns the words into seconds if all are dates, and returns how they are written.
  std::optional<DateOrder> read_dates() {
    std::vector<std::string_view> cells(words_.size());
    for (const auto& [word, number] : words_) cells[number] = word;
    const std::optional<DateColumn> dates = parse_dates(cells);
    if (!dates) return std::nullopt;
    for (double& value : values_) {
      if (!std::isnan(value)) value = dates->seconds[static_cast<std::size_t>(value)];
    }
    return dates->order;
  }

  /// Numbers the words that the set has in their natural order, and returns them.
  Names sort_words() {
    std::vector<bool> is_used(words_.size());
    for (const double value : values_) {
      if (!std::isnan(value)) is_used[static_cast<std::size_t>(value)] = true;
    }
    Names levels;
    for (const auto& [word, number] : words_) {
      if (is_used[number]) levels.push_back(word);
    }
    std::ranges::sort(levels);
    // No map shows the many words of a column of names or texts, so their order does not matter.
    if (levels.size() <= 1000) std::ranges::stable_sort(levels, naturally_before);
    std::vector<double> places(words_.size());
    for (std::size_t place = 0; place < levels.size(); ++place)
      places[words_.at(levels[place])] = static_cast<double>(place);
    for (double& value : values_) {
      if (!std::isnan(value)) value = places[static_cast<std::size_t>(value)];
    }
    return levels;
  }

  const Csv* table_;
  bool holds_words_ = false;
  std::vector<double> values_;
  std::set<std::string> blanks_;
  std::unordered_map<std::string, std::size_t> words_;
};

std::vector<TableFeature> features_of_file(const RawSet& set) {
  const TableOrigin& origin = *set.table;
  const Csv csv = origin.open();
  std::vector<ColumnReader> readers(csv.width(), ColumnReader(csv));
  origin.for_each_kept_row(csv, [&](std::span<const std::string_view> cells) {
    for (std::size_t i = 0; i < cells.size(); ++i) readers[i].add(cells[i]);
  });
  if (std::ranges::any_of(readers, &ColumnReader::holds_words)) {
    origin.for_each_kept_row(csv, [&](std::span<const std::string_view> cells) {
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (readers[i].holds_words()) readers[i].add_word(cells[i]);
      }
    });
  }
  std::vector<TableFeature> columns;
  for (std::size_t i = 0; i < readers.size(); ++i) {
    const bool is_named = !csv.names().empty() && !csv.names()[i].empty();
    TableFeature& column = columns.emplace_back(
        std::move(readers[i]).finish(is_named ? csv.names()[i] : std::to_string(i), set.picked));
    if (!is_named) column.feature.words = "column " + column.feature.name;
    if (!is_named) column.feature.source = Feature::Source::row;
    // A column without a name, beside others that have one, is pandas' index.
    if (!is_named && !csv.names().empty()) column.is_telling = false;
    column.holds_ids = is_named_as_id(column.feature.name) ||
                       std::ranges::count(set.columns_named_as_ids, column.feature.name) > 0;
  }
  for (const std::size_t column : origin.category_columns) columns.at(column).holds_ids = true;
  return columns;
}

}  // namespace

Feature feature_of_rows(std::string name, std::string meaning, std::vector<double> values,
                        Names levels) {
  const bool whole = std::ranges::all_of(
      values, [](double value) { return std::isnan(value) || value == std::trunc(value); });
  const auto shared = std::make_shared<const std::vector<double>>(std::move(values));
  return {.name = std::move(name),
          .meaning = std::move(meaning),
          .measure = [shared](const Genome& genome) { return (*shared)[genome.seed]; },
          .whole = whole,
          .levels = std::move(levels),
          .source = Feature::Source::row};
}

std::vector<TableFeature> table_features(const Project& project, std::size_t set) {
  if (project.stored_sets[set].table != nullptr) return features_of_file(project.stored_sets[set]);
  std::vector<TableFeature> columns;
  const Csv plain = Csv::of_rows({}, "", {});
  for (const auto& [name, cells] : recorded_columns(project, set)) {
    throw_if_interrupted();
    if (name == recorded_index) continue;
    ColumnReader reader(plain);
    for (const std::string& cell : cells) reader.add(cell);
    for (std::size_t row = 0; reader.holds_words() && row < cells.size(); ++row)
      reader.add_word(cells[row]);
    columns.push_back(std::move(reader).finish(name, {}));
    columns.back().holds_ids = is_named_as_id(name);
  }
  return columns;
}

}  // namespace deepassay::generation
