// This file infers the role of each column of a table.
#include <algorithm>
#include <numeric>
#include <set>

#include "core/error.hpp"
#include "formats/dates.hpp"
#include "formats/table.hpp"
#include "formats/table_cells.hpp"
#include "formats/table_ids.hpp"
#include "formats/table_levels.hpp"

namespace deepassay {
namespace {

using Role = Column::Role;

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

enum class CellKind : std::uint8_t { none, truth, date, number, word };

/// Returns what each column holds. Its first number or word decides that, whereas truth values and
/// dates must fill it.
std::vector<CellKind> find_cell_kinds(const Csv& csv) {
  std::vector<CellKind> kinds(csv.width());
  std::vector<std::size_t> open(csv.width());
  std::iota(open.begin(), open.end(), 0);
  csv.for_each_row([&](const CsvRow& row) {
    std::erase_if(open, [&](std::size_t column) {
      const std::string_view cell = row.cells[column];
      if (csv.is_missing(cell)) return false;
      CellKind kind = is_word(csv, cell) ? CellKind::word : CellKind::number;
      if (parse_truth(cell)) kind = CellKind::truth;
      if (is_date(cell)) kind = CellKind::date;
      const bool is_mixed = kinds[column] != CellKind::none && kinds[column] != kind;
      kinds[column] = is_mixed && kind != CellKind::number ? CellKind::word : kind;
      return kinds[column] >= CellKind::number;
    });
    return !open.empty();
  });
  return kinds;
}

/// A date is no input, but the search for weak slices still reads its column.
void leave_out_dates(const Csv& csv, const std::vector<CellKind>& kinds,
                     const std::set<std::size_t>& categories, TableSchema& schema) {
  Names dates;
  std::erase_if(schema.features, [&](const Column& column) {
    if (kinds[column.index] != CellKind::date || categories.contains(column.index)) return false;
    dates.push_back(csv.describe_column(column.index));
    return true;
  });
  if (dates.empty()) return;
  if (schema.features.empty() && schema.strings.empty())
    throw InputError("no column but dates is left for the model's input");
  schema.date_columns = dates.size();
  schema.warnings.push_back("left out of the inputs, as dates: " + join_words(dates) +
                            "; 'map' still slices by them. List a column under 'categories' to "
                            "keep it, or under 'drop' to confirm this");
}

/// Drops the columns of ids from the features, unless the model would be left with none.
void leave_out_ids(const Csv& csv, const std::set<std::size_t>& asked_for, TableSchema& schema) {
  const std::vector<bool> holds_ids = find_id_columns(csv);
  std::vector<Column> kept;
  Names ids;
  for (const Column& column : schema.features) {
    if (!asked_for.contains(column.index) && holds_ids[column.index]) {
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

void reorder_levels(const Csv& csv, const std::string& name, const Names& levels,
                    TableSchema& schema) {
  const auto column = std::ranges::find(schema.features, csv.find_column(name), &Column::index);
  if (column == schema.features.end() || column->levels.empty())
    throw InputError("'order' names {}, which is no category among the inputs", quote(name));
  std::set<std::string_view> listed;
  for (const std::string& level : levels) {
    if (!listed.insert(category_key(csv, level)).second)
      throw InputError("'order' lists {} twice for {}", quote(level), quote(name));
  }
  for (const std::string& level : column->levels) {
    if (!listed.contains(category_key(csv, level)))
      throw InputError("'order' lacks {}, a value of {}", quote(level), quote(name));
  }
  column->levels = levels;
}

void shorten_one_hot(Encoding encoding, TableSchema& schema) {
  for (Column& column : schema.features) {
    if (column.role != Role::category || column.levels.empty()) continue;
    if (encoding == Encoding::drop_first) column.dropped_levels = 1;
    if (encoding == Encoding::ids_if_binary && column.levels.size() == 2)
      column.role = Role::category_id;
  }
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
  std::vector<bool> is_chosen(csv.width());
  for (const Column& column : chosen) is_chosen[column.index] = true;
  for (Column& column : columns) {
    const std::optional<std::size_t> index =
        by_name ? csv.named_column(column.name) : chosen[column.place].index;
    if (!index || !is_chosen[*index]) {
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
  const std::vector<CellKind> kinds = find_cell_kinds(csv);
  if (choice.columns.empty()) {
    leave_out_dates(csv, kinds, categories, schema);
    std::set<std::size_t> asked_for = ids;
    asked_for.insert(categories.begin(), categories.end());
    leave_out_ids(csv, asked_for, schema);
  }
  std::vector<CategoryColumn> with_levels;
  for (std::vector<Column>* columns : {&schema.features, &schema.labels}) {
    const bool is_feature = columns == &schema.features;
    for (Column& column : *columns) {
      const bool is_declared = categories.contains(column.index);
      const CellKind kind = kinds[column.index];
      // True and False name the two classes of a single label.
      const bool names_classes = !is_feature && columns->size() == 1 && kind == CellKind::truth;
      if (ids.contains(column.index) || is_named_as_id(column.name)) column.role = Role::id;
      if (!is_declared && kind != CellKind::word && !names_classes) continue;
      column.role =
          is_feature && choice.encoding == Encoding::ids ? Role::category_id : Role::category;
      with_levels.push_back({&column, is_declared, is_feature && choice.by_appearance});
    }
  }
  find_levels(csv, with_levels, choice.missing, schema.warnings);
  for (const auto& [name, levels] : choice.orders) reorder_levels(csv, name, levels, schema);
  shorten_one_hot(choice.encoding, schema);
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
  return {match_columns(csv, training.features, own.features, named,
                        training.named_as_ids.size() + training.date_columns),
          match_columns(csv, training.labels, own.labels, named && training.labels.size() > 1),
          own.strings, own.missing};
}

}  // namespace deepassay
