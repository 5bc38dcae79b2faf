#include <fmt/ranges.h>

#include "app/publish.hpp"
#include "core/folder.hpp"
#include "formats/csv_output.hpp"

namespace deepassay::app {
namespace {

using CsvRow = std::vector<std::pair<std::string, std::string>>;

bool holds_records(const Json& value) {
  return value.is_array() && !value.empty() && value[0].is_object();
}

/// Nobody reads a picture or a bit string in a cell.
bool is_encoded(std::string_view key) {
  return key.ends_with("png") || key.starts_with("d_vector");
}

std::string cell_of(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_number_float()) return format_number(value.get<double>());
  const std::string text = value.is_string() ? value.get<std::string>() : to_text(value);
  return value.is_primitive() && (!value.is_string() || text == "-inf") ? text : csv_text(text);
}

class CsvTables {
 public:
  /// Puts the object's plain values into `row`, and its lists of records into tables of their own.
  void flatten(const Json& object, const std::string& table, const std::string& prefix,
               const CsvRow& place, CsvRow& row) {
    for (const auto& [key, value] : object.items()) {
      const std::string path = prefix + key;
      if (holds_records(value)) {
        add(table.empty() ? path : fmt::format("{}.{}", table, path), value, place);
      } else if (value.is_object()) {
        flatten(value, table, path + ".", place, row);
      } else if (!is_encoded(key) && value != Json::array()) {
        row.emplace_back(path, cell_of(value));
      }
    }
  }

  /// `place` holds the indices of the parent records that contain `records`.
  void add(const std::string& table, const Json& records, CsvRow place) {
    place.emplace_back(table + "#", "");
    for (std::size_t index = 0; index < records.size(); ++index) {
      place.back().second = std::to_string(index);
      CsvRow row = place;
      flatten(records[index], table, "", place, row);
      rows[table].push_back(std::move(row));
    }
  }

  std::map<std::string, std::vector<CsvRow>> rows;
};

std::string csv_of(const std::vector<CsvRow>& rows) {
  std::map<std::string, std::size_t> columns;
  Names header;
  for (const CsvRow& row : rows) {
    for (const auto& [name, cell] : row) {
      if (columns.emplace(name, header.size()).second) header.push_back(csv_text(name));
    }
  }
  std::string text = fmt::format("{}\n", fmt::join(header, ","));
  for (const CsvRow& row : rows) {
    Names cells(header.size());
    for (const auto& [name, cell] : row) cells[columns.at(name)] = cell;
    text += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return text;
}

}  // namespace

OutputFiles table_files(std::string_view kind, const Json& json) {
  CsvTables tables;
  CsvRow rest;
  tables.flatten(json, "", "", {}, rest);
  for (const auto& [name, cell] : rest)
    tables.rows["summary"].push_back({{"field", csv_text(name)}, {"value", cell}});
  OutputFiles files;
  for (const auto& [name, rows] : tables.rows)
    files[fmt::format("tables/{}.{}.csv", kind, as_file_name(name))] = csv_of(rows);
  return files;
}

}  // namespace deepassay::app
