// This file infers the role of each column of a table.
#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "core/error.hpp"
#include "formats/table.hpp"
#include "formats/table_ids.hpp"

namespace deepassay {
namespace {

using Role = Column::Role;

/// Each level becomes a column, so a column of free text would exhaust the memory.
constexpr std::size_t max_one_hot_levels = 10'000;
/// A float represents every integer up to 2^24 exactly.
constexpr std::size_t max_id_levels = std::size_t{1} << 24U;

/// Words have letters, which "12%", "1,200" and "2024-01-05" lack.
bool is_word(const Csv& csv, std::string_view cell) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  return !csv.number(cell) && !is_missing(cell) &&
         (std::ranges::any_of(cell, is_letter) || std::ranges::none_of(cell, is_digit));
}

/// pandas writes its row numbers as a first column without a name.
bool is_row_index(const Csv& csv, std::size_t column) {
  return column == 0 && !csv.names().empty() &&
         (csv.names()[0].empty() || csv.names()[0] == "Unnamed: 0");
}

std::set<std::size_t> find_columns(const Csv& csv, const Names& names) {
  std::set<std::size_t> columns;
  for (const std::string& name : names) columns.insert(csv.find_column(name));
  return columns;
}

void sort_levels(const Csv& csv, Column& column) {
  std::ranges::sort(column.levels);
  const auto number = [&](const std::string& level) { return csv.number(level); };
  if (column.role == Role::category_id &&
      std::ranges::all_of(column.levels, [&](const auto& level) { return !!number(level); })) {
    std::ranges::stable_sort(column.levels, {}, number);
  }
}

struct LevelCounts {
  std::map<std::string, std::size_t> counts;
  std::size_t rows = 0;
};

/// Collects the column's levels as they appear. Unless it is a declared category, they must be
/// words.
LevelCounts count_levels(const Csv& csv, Column& column, bool declared, Missing missing) {
  const std::size_t limit = column.role == Role::category ? max_one_hot_levels : max_id_levels;
  LevelCounts level_counts;
  std::size_t first_line = 0;
  csv.for_each_row([&](const CsvRow& row) {
    const std::string_view cell = row.cells[column.index];
    if (is_missing(cell)) {
      if (missing == Missing::refuse) refuse_cell(csv, row.line, column.index, cell);
      return true;
    }
    if (level_counts.rows++ == 0) first_line = row.line;
    if (level_counts.counts[std::string(cell)]++ == 0) column.levels.emplace_back(cell);
    if (!declared && !is_word(csv, cell))
      refuse_cell(csv, first_line, column.index, column.levels[0]);
    return column.levels.size() <= limit;
  });
  // A column whose values mostly differ is free text. A small table may still have 20 levels.
  const std::size_t most =
      declared ? limit : std::clamp<std::size_t>(level_counts.rows / 2, 20, limit);
  if (column.levels.size() > most) {
    throw InputError(
        "{} has too many different values ({}, ...) for a category, over {}; list it under 'drop', "
        "'text' or 'files'",
        csv.describe_column(column.index), quote(column.levels[0]), most);
  }
  return level_counts;
}

void warn_of_lone_levels(const Csv& csv, const Column& column, const LevelCounts& level_counts,
                         Names& warnings) {
  Names lone;
  for (const auto& [level, count] : level_counts.counts) {
    if (count == 1) lone.push_back(quote(level));
  }
  if (lone.empty() || lone.size() > 3 || level_counts.rows < 5 * level_counts.counts.size()) return;
  warnings.push_back(
      fmt::format("{} has {} only once; if that is a misspelling, correct it, or it counts as a "
                  "value of its own",
                  csv.describe_column(column.index), join_words(lone)));
}

/// Returns, for each column, whether its first value that is not missing is a word.
std::vector<bool> find_word_columns(const Csv& csv) {
  std::vector<bool> words(csv.width());
  std::vector<bool> open(csv.width(), true);
  csv.for_each_row([&](const CsvRow& row) {
    for (std::size_t column = 0; column < open.size(); ++column) {
      if (!open[column]) continue;
      words[column] = is_word(csv, row.cells[column]);
      open[column] = is_missing(row.cells[column]);
    }
    return std::ranges::count(open, true) > 0;
  });
  return words;
}

void require_one_spelling(const Csv& csv, const Column& column) {
  std::set<std::string> seen;
  for (const std::string& level : column.levels) {
    if (seen.insert(to_lower(level)).second) continue;
    throw InputError(
        "{} spells {} with different capitals; use one spelling, or list the column "
        "under 'categories' if they differ",
        csv.describe_column(column.index), quote(level));
  }
}

void make_category(const Csv& csv, const ColumnChoice& choice, bool is_feature, bool declared,
                   Column& column, Names& warnings) {
  column.role = is_feature && choice.categories_as_ids ? Role::category_id : Role::category;
  const LevelCounts level_counts = count_levels(csv, column, declared, choice.missing);
  if (!is_feature || !choice.by_appearance) sort_levels(csv, column);
  if (declared) return;
  warn_of_lone_levels(csv, column, level_counts, warnings);
  require_one_spelling(csv, column);
}

/// Drops the columns of ids from the features, unless the model would be left with none.
void leave_out_ids(const Csv& csv, const std::set<std::size_t>& asked_for, TableSchema& schema) {
  std::vector<Column> kept;
  Names ids;
  for (const Column& column : schema.features) {
    if (!asked_for.contains(column.index) && holds_ids(csv, column.index)) {
      ids.push_back(column.name);
    } else {
      kept.push_back(column);
    }
  }
  if (kept.empty() || ids.empty()) return;
  schema.features = kept;
  schema.named_as_ids = ids;
  schema.warnings.push_back(ids_left_out(ids));
}

/// Locates the training table's columns in this table, by name or else by their order in `chosen`.
/// `left_out` counts the chosen columns that training did not use.
std::vector<Column> match_columns(const Csv& csv, std::vector<Column> columns,
                                  const std::vector<Column>& chosen, bool by_name,
                                  std::size_t left_out = 0) {
  if (!by_name && chosen.size() != columns.size() + left_out) {
    throw InputError("it gives {} where the training table gives {}",
                     count_of(chosen.size(), "column"), columns.size() + left_out);
  }
  for (Column& column : columns) {
    const std::optional<std::size_t> index =
        by_name ? csv.named_column(column.name) : chosen[column.place].index;
    if (!index || std::ranges::count(chosen, *index, &Column::index) == 0) {
      throw InputError("it lacks or leaves out the column {}, which the training table uses",
                       quote(column.name));
    }
    column.index = *index;
  }
  return columns;
}

}  // namespace

TableSchema choose_columns(const Csv& csv, const ColumnChoice& choice) {
  const auto column = [&](std::size_t index) {
    return Column{index, csv.names().empty() ? "" : csv.names()[index]};
  };
  TableSchema schema{.missing = choice.missing};
  std::set<std::size_t> left_out = find_columns(csv, choice.drop);
  for (const std::string& name : choice.label) {
    schema.labels.push_back(column(csv.find_column(name)));
    left_out.insert(schema.labels.back().index);
  }
  for (const std::string& name : choice.strings)
    schema.strings.push_back(column(csv.find_column(name)));
  const bool all = choice.columns.empty() && choice.strings.empty();
  for (std::size_t i = 0; i < (all ? csv.width() : choice.columns.size()); ++i) {
    const std::size_t index = all ? i : csv.find_column(choice.columns[i]);
    if (!left_out.contains(index) && !is_row_index(csv, index)) {
      schema.features.push_back(column(index));
    }
  }
  if (schema.features.empty() && schema.strings.empty())
    throw InputError("no column is left for the model's input");
  for (std::vector<Column>* columns : {&schema.features, &schema.labels}) {
    for (std::size_t place = 0; place < columns->size(); ++place) (*columns)[place].place = place;
  }
  return schema;
}

TableSchema infer_schema(const Csv& csv, const ColumnChoice& choice) {
  TableSchema schema = choose_columns(csv, choice);
  const std::set<std::size_t> ids = find_columns(csv, choice.ids);
  const std::set<std::size_t> categories = find_columns(csv, choice.categories);
  if (choice.columns.empty()) {
    std::set<std::size_t> asked_for = ids;
    asked_for.insert(categories.begin(), categories.end());
    leave_out_ids(csv, asked_for, schema);
  }
  const std::vector<bool> words = find_word_columns(csv);
  for (std::vector<Column>* columns : {&schema.features, &schema.labels}) {
    for (Column& column : *columns) {
      const bool declared = categories.contains(column.index);
      if (ids.contains(column.index) || is_named_as_id(column.name)) column.role = Role::id;
      if (declared || words[column.index])
        make_category(csv, choice, columns == &schema.features, declared, column, schema.warnings);
    }
  }
  if (choice.one_hot != OneHotPlace::in_place) {
    std::ranges::stable_partition(schema.features, [&](const Column& column) {
      return (column.role == Role::category) == (choice.one_hot == OneHotPlace::first);
    });
  }
  return schema;
}

TableSchema adopt_schema(const Csv& csv, const ColumnChoice& choice, const TableSchema& training) {
  const TableSchema own = choose_columns(csv, choice);
  const bool named = !csv.names().empty() && !training.labels[0].name.empty();
  // A single label may have another name here.
  return {match_columns(csv, training.features, own.features, named, training.named_as_ids.size()),
          match_columns(csv, training.labels, own.labels, named && training.labels.size() > 1),
          own.strings, own.missing};
}

}  // namespace deepassay
