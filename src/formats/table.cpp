#include "formats/table.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "core/error.hpp"
#include "formats/bytes.hpp"

namespace deepassay {
namespace {

using Role = Column::Role;

constexpr std::size_t max_levels = 10'000;

[[noreturn]] void fail_cell(const Csv& csv, std::size_t line, std::size_t column,
                            std::string_view problem) {
  throw InputError("line {}, {}: {}", line, csv.describe_column(column), problem);
}

bool is_missing(std::string_view cell) {
  static const std::set<std::string> marks{"", "-", "?", "na", "n/a", "#n/a", "nan", "null"};
  return cell.size() <= 4 && marks.contains(to_lower(cell));
}

std::string not_a_number(std::string_view cell) {
  if (is_missing(cell)) {
    return fmt::format("the value is missing or NaN ({}); fill it in or remove the row",
                       quote(cell));
  }
  return fmt::format(
      "{} is not a plain finite number; correct it, or list the column under "
      "'categories' or 'drop'",
      quote(cell));
}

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

bool is_named_as_id(const std::string& name) {
  const std::string lower = to_lower(name);
  return lower == "id" || lower.ends_with("_id") || lower.ends_with(" id") || name.ends_with("Id");
}

std::set<std::size_t> find_columns(const Csv& csv, const Names& names) {
  std::set<std::size_t> columns;
  for (const std::string& name : names) columns.insert(csv.find_column(name));
  return columns;
}

/// The chosen columns, all as numbers.
TableSchema choose_columns(const Csv& csv, const ColumnChoice& choice) {
  const auto column = [&](std::size_t index) {
    return Column{index, csv.names().empty() ? "" : csv.names()[index]};
  };
  TableSchema schema;
  std::set<std::size_t> left_out = find_columns(csv, choice.drop);
  for (const std::string& name : choice.label) {
    schema.labels.push_back(column(csv.find_column(name)));
    left_out.insert(schema.labels.back().index);
  }
  for (std::size_t i = 0; i < (choice.columns.empty() ? csv.width() : choice.columns.size()); ++i) {
    const std::size_t index = choice.columns.empty() ? i : csv.find_column(choice.columns[i]);
    if (!left_out.contains(index) && !is_row_index(csv, index)) {
      schema.features.push_back(column(index));
    }
  }
  if (schema.features.empty()) throw InputError("no column is left for the model's input");
  return schema;
}

/// Makes the column a category. Unless it was declared one, it must hold only words.
void find_levels(const Csv& csv, Column& column, bool declared, Names& warnings) {
  std::map<std::string, std::size_t> levels;
  std::size_t rows = 0;
  std::size_t first_line = 0;
  std::string first_cell;
  csv.for_each_row([&](const CsvRow& row) {
    const std::string_view cell = row.cells[column.index];
    if (rows++ == 0) std::tie(first_line, first_cell) = std::pair(row.line, cell);
    if (is_missing(cell)) fail_cell(csv, row.line, column.index, not_a_number(cell));
    if (!declared && !is_word(csv, cell))
      fail_cell(csv, first_line, column.index, not_a_number(first_cell));
    ++levels[std::string(cell)];
    return levels.size() <= max_levels;
  });
  if (levels.size() > max_levels ||
      (!declared && levels.size() > std::max<std::size_t>(20, rows / 2))) {
    throw InputError(
        "{} has too many different values ({}, ...) for a category; list it under "
        "'drop'",
        csv.describe_column(column.index), quote(first_cell));
  }
  Names lone;
  for (const auto& [level, count] : levels) {
    column.levels.push_back(level);
    if (count == 1) lone.push_back(quote(level));
  }
  if (!declared && !lone.empty() && lone.size() <= 3 && rows >= 5 * levels.size()) {
    warnings.push_back(
        fmt::format("{} has {} only once; if that is a misspelling, correct it, or it counts as a "
                    "value of its own",
                    csv.describe_column(column.index), join_words(lone)));
  }
  column.role = Role::category;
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

std::optional<std::size_t> level_index(const Column& column, std::string_view cell) {
  const auto found = std::ranges::lower_bound(column.levels, cell, std::less<>());
  if (found == column.levels.end() || *found != cell) return std::nullopt;
  return found - column.levels.begin();
}

float read_number(const Csv& csv, const CsvRow& row, std::size_t column) {
  const std::optional<double> number = csv.number(row.cells[column]);
  if (!number || !(std::abs(*number) <= std::numeric_limits<float>::max())) {
    fail_cell(csv, row.line, column, not_a_number(row.cells[column]));
  }
  return static_cast<float>(*number);
}

float read_label(const Csv& csv, const CsvRow& row, const Column& column) {
  if (column.role != Role::category) return read_number(csv, row, column.index);
  const std::string_view cell = row.cells[column.index];
  const std::optional<std::size_t> level = level_index(column, cell);
  if (!level) {
    fail_cell(csv, row.line, column.index,
              "the training set lacks this label: " + unknown_name("label", cell, column.levels));
  }
  return static_cast<float>(*level);
}

/// The training table's columns, at their places in this table: by name, or in the chosen order.
std::vector<Column> match_columns(const Csv& csv, std::vector<Column> columns,
                                  const std::vector<Column>& chosen, bool by_name) {
  if (!by_name && chosen.size() != columns.size()) {
    throw InputError("it gives {} where the training table gives {}",
                     count_of(chosen.size(), "column"), columns.size());
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::optional<std::size_t> index =
        by_name ? csv.named_column(columns[i].name) : chosen[i].index;
    if (!index || std::ranges::count(chosen, *index, &Column::index) == 0) {
      throw InputError("it lacks or leaves out the column {}, which the training table uses",
                       quote(columns[i].name));
    }
    columns[i].index = *index;
  }
  return columns;
}

}  // namespace

TableSchema infer_schema(const Csv& csv, const ColumnChoice& choice) {
  TableSchema schema = choose_columns(csv, choice);
  const std::set<std::size_t> ids = find_columns(csv, choice.ids);
  const std::set<std::size_t> categories = find_columns(csv, choice.categories);
  std::vector<bool> starts_with_word;
  csv.for_each_row([&](const CsvRow& row) {
    for (const std::string_view cell : row.cells) starts_with_word.push_back(is_word(csv, cell));
    return false;
  });
  for (std::vector<Column>* columns : {&schema.features, &schema.labels}) {
    for (Column& column : *columns) {
      const bool declared = categories.contains(column.index);
      if (ids.contains(column.index) || is_named_as_id(column.name)) column.role = Role::id;
      if (declared || starts_with_word.at(column.index))
        find_levels(csv, column, declared, schema.warnings);
      if (!declared) require_one_spelling(csv, column);
    }
  }
  for (const Column& column : schema.features) {
    if (column.role != Role::id || ids.contains(column.index)) continue;
    schema.named_as_ids.push_back(column.name);
    schema.warnings.push_back(
        fmt::format("{} looks like an id, and goes into the model unscaled; list it under 'drop', "
                    "or under 'ids' to keep it",
                    csv.describe_column(column.index)));
  }
  return schema;
}

TableSchema adopt_schema(const Csv& csv, const ColumnChoice& choice, const TableSchema& training) {
  const TableSchema own = choose_columns(csv, choice);
  const bool named = !csv.names().empty() && !training.features[0].name.empty();
  // A single label may have another name here.
  return {match_columns(csv, training.features, own.features, named),
          match_columns(csv, training.labels, own.labels, named && training.labels.size() > 1)};
}

Table read_table(const Csv& csv, const TableSchema& schema) {
  Table table{.warnings = schema.warnings};
  for (const Column& column : schema.features) {
    table.categorical.insert(table.categorical.end(),
                             std::max<std::size_t>(1, column.levels.size()),
                             column.role != Role::number);
  }
  std::vector<float> features;
  std::vector<float> labels;
  std::set<std::size_t> warned;
  std::int64_t rows = 0;
  csv.for_each_row([&](const CsvRow& row) {
    for (const Column& column : schema.features) {
      if (column.role != Role::category) {
        features.push_back(read_number(csv, row, column.index));
        continue;
      }
      if (is_missing(row.cells[column.index]))
        fail_cell(csv, row.line, column.index, not_a_number(row.cells[column.index]));
      const std::size_t start = features.size();
      features.resize(start + column.levels.size());
      if (const auto level = level_index(column, row.cells[column.index])) {
        features[start + *level] = 1;
      } else if (warned.insert(column.index).second) {
        table.warnings.push_back(fmt::format(
            "line {}, {}: {} is not in the training set; such values are read as no category",
            row.line, csv.describe_column(column.index), quote(row.cells[column.index])));
      }
    }
    for (const Column& column : schema.labels) labels.push_back(read_label(csv, row, column));
    if (features.size() * sizeof(float) > max_data_bytes) {
      throw InputError("its numbers take more than the limit of {}", format_bytes(max_data_bytes));
    }
    ++rows;
    return true;
  });
  table.features = Array({rows, std::ssize(table.categorical)}, std::move(features));
  table.labels = Array({rows, std::ssize(schema.labels)}, std::move(labels));
  return table;
}

Array read_numbers(const Csv& csv) { return read_table(csv, choose_columns(csv, {})).features; }

}  // namespace deepassay
