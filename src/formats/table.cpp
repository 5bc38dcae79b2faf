#include "formats/table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <unordered_map>

#include "core/error.hpp"
#include "formats/bytes.hpp"
#include "formats/table_cells.hpp"

namespace deepassay {
namespace {

using Role = Column::Role;

class TableReader {
 public:
  TableReader(const Csv& csv, const TableSchema& schema)
      : csv_(csv), schema_(schema), numbers_(csv.width()) {
    table_.warnings = schema.warnings;
    table_.strings.resize(schema.strings.size());
    for (const std::vector<Column>* columns : {&schema.features, &schema.labels}) {
      for (const Column& column : *columns) {
        for (std::size_t i = 0; i < column.levels.size(); ++i)
          numbers_[column.index][category_key(csv, column.levels[i])] = i;
      }
    }
    for (const Column& column : schema.features) {
      table_.categorical.insert(table_.categorical.end(), column.width(),
                                column.role != Role::number);
    }
  }

  void add(const CsvRow& row) {
    if (is_dropped(row)) {
      if (dropped_++ == 0) first_dropped_line_ = row.line;
      return;
    }
    for (const Column& column : schema_.features) add_feature(row, column);
    for (const Column& column : schema_.labels) labels_.push_back(read_label(row, column));
    for (std::size_t i = 0; i < schema_.strings.size(); ++i)
      table_.strings[i].emplace_back(row.cells[schema_.strings[i].index]);
    if (features_.size() * sizeof(float) > max_data_bytes) {
      throw InputError("its numbers take more than the limit of {}", format_bytes(max_data_bytes));
    }
    table_.lines.push_back(row.line);
    ++rows_;
  }

  EncodedTable finish() {
    if (dropped_ > 0) {
      table_.warnings.push_back(fmt::format("{} with missing values left out, first {} {}",
                                            count_of(dropped_, "row"), csv_.line_word(),
                                            first_dropped_line_));
    }
    table_.features = Array({rows_, std::ssize(table_.categorical)}, std::move(features_));
    table_.labels = Array({rows_, std::ssize(schema_.labels)}, std::move(labels_));
    return std::move(table_);
  }

 private:
  bool is_dropped(const CsvRow& row) const {
    const auto lacks = [&](const Column& column) {
      const std::string_view cell = row.cells[column.index];
      return csv_.is_missing(cell) && !numbers_[column.index].contains(cell);
    };
    const auto blank = [&](const Column& column) { return row.cells[column.index].empty(); };
    if (schema_.missing == Missing::refuse) return false;
    return std::ranges::any_of(schema_.labels, lacks) ||
           (schema_.missing == Missing::drop && (std::ranges::any_of(schema_.features, lacks) ||
                                                 std::ranges::any_of(schema_.strings, blank)));
  }

  std::optional<std::size_t> level_of(const CsvRow& row, const Column& column) const {
    const std::string_view cell = row.cells[column.index];
    const auto found = numbers_[column.index].find(category_key(csv_, cell));
    if (found != numbers_[column.index].end()) return found->second;
    if (csv_.is_missing(cell) && schema_.missing == Missing::refuse)
      refuse_cell(csv_, row.line, column.index, cell);
    return std::nullopt;
  }

  float read_number(const CsvRow& row, const Column& column) const {
    const std::string_view cell = row.cells[column.index];
    const std::optional<double> number = csv_.number(cell);
    const bool is_finite = number && std::abs(*number) <= std::numeric_limits<float>::max();
    if (is_finite && !csv_.is_marked_missing(*number)) return static_cast<float>(*number);
    if (const std::optional<bool> truth = parse_truth(cell)) return *truth ? 1 : 0;
    if (schema_.missing == Missing::mark && csv_.is_missing(cell)) return std::nanf("");
    refuse_cell(csv_, row.line, column.index, cell);
  }

  float read_label(const CsvRow& row, const Column& column) const {
    if (column.role != Role::category) return read_number(row, column);
    if (const std::optional<std::size_t> level = level_of(row, column))
      return static_cast<float>(*level);
    throw InputError("{} {}, {}: the training set lacks this label: {}", csv_.line_word(), row.line,
                     csv_.describe_column(column.index),
                     unknown_name("label", row.cells[column.index], column.levels));
  }

  void add_feature(const CsvRow& row, const Column& column) {
    if (column.role == Role::number || column.role == Role::id) {
      features_.push_back(read_number(row, column));
      return;
    }
    const std::optional<std::size_t> level = level_of(row, column);
    const std::size_t start = features_.size();
    features_.resize(start + column.width());
    if (column.role == Role::category_id) {
      features_[start] = static_cast<float>(level.value_or(column.levels.size()));
    } else if (level && *level >= column.dropped_levels) {
      features_[start + *level - column.dropped_levels] = 1;
    }
    const std::string_view cell = row.cells[column.index];
    if (level || csv_.is_missing(cell) || !warned_.insert(column.index).second) return;
    table_.warnings.push_back(
        fmt::format("{} {}, {}: {} is not in the training set; such values are read as {}",
                    csv_.line_word(), row.line, csv_.describe_column(column.index), quote(cell),
                    column.role == Role::category ? "no category"
                                                  : fmt::format("id {}", column.levels.size())));
  }

  const Csv& csv_;
  const TableSchema& schema_;
  /// For each of the table's columns, this maps a category's value to its index.
  std::vector<std::unordered_map<std::string_view, std::size_t>> numbers_;
  EncodedTable table_;
  std::vector<float> features_;
  std::vector<float> labels_;
  std::set<std::size_t> warned_;
  std::int64_t rows_ = 0;
  std::size_t dropped_ = 0;
  std::size_t first_dropped_line_ = 0;
};

}  // namespace

EncodedTable read_table(const Csv& csv, const TableSchema& schema) {
  TableReader reader(csv, schema);
  csv.for_each_row([&](const CsvRow& row) {
    reader.add(row);
    return true;
  });
  return reader.finish();
}

Array read_numbers(const Csv& csv) { return read_table(csv, choose_columns(csv, {})).features; }

std::optional<Names> read_word_column(const Csv& csv) {
  const std::vector<Column> columns = choose_columns(csv, {}).features;
  if (columns.size() != 1) return std::nullopt;
  Names words;
  csv.for_each_row([&](const CsvRow& row) {
    const std::string_view cell = row.cells[columns[0].index];
    if (words.empty() && !is_word(csv, cell)) return false;
    if (!is_word(csv, cell)) refuse_cell(csv, row.line, columns[0].index, cell);
    words.emplace_back(cell);
    return true;
  });
  return words.empty() ? std::nullopt : std::optional(std::move(words));
}

}  // namespace deepassay
