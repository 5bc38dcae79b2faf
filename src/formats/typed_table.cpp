#include "formats/typed_table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "formats/bytes.hpp"
#include "formats/csv_output.hpp"
#include "formats/json_file.hpp"

namespace deepassay {
namespace {

/// DuckDB takes about 50 kB of memory for each column of a file, but little for a list's elements.
constexpr std::size_t max_typed_columns = 50'000;
constexpr std::size_t max_spread_columns = 1'000'000;
/// Its time for a query of a Parquet file grows with the square of the columns that are selected.
constexpr std::size_t parquet_columns_at_once = 3000;
constexpr std::size_t max_table_parts = 900;

/// DuckDB gets no path of the user's, in which it would see patterns, addresses and partitions.
Descriptor open_for_query(const DataFile& file) {
  if (file.format == DataFile::Format::parquet && file.packing == DataFile::Packing::none)
    return Descriptor::reading(file.path);
  Descriptor copy = Descriptor::temporary();
  if (file.format == DataFile::Format::parquet) {
    copy.append(file.content.view());
    return copy;
  }
  const std::string text = decode_text(file.content.view());
  require_small_json(text, max_typed_columns);
  copy.append(text);
  return copy;
}

bool is_list_of_numbers(std::string_view type) {
  const Names elements{"BOOLEAN",   "TINYINT",  "SMALLINT", "INTEGER", "BIGINT", "UTINYINT",
                       "USMALLINT", "UINTEGER", "UBIGINT",  "FLOAT",   "DOUBLE"};
  return type.ends_with("[]") && std::ranges::count(elements, type.substr(0, type.find('['))) > 0;
}

/// Returns the expression for a column's lists as one list, as an image's rows make one.
std::string flattened(std::string_view name, std::string_view type) {
  std::string list = double_quoted(name);
  for (; type.ends_with("[][]"); type.remove_suffix(2)) list = fmt::format("flatten({})", list);
  return list;
}

void append_cell(std::string& text, std::string_view cell, bool is_spread) {
  const bool needs_quotes = !is_spread && cell.find_first_of("\",\r\n") != std::string_view::npos;
  if (!needs_quotes) text += cell;
  if (needs_quotes) text += double_quoted(cell);
  text += ',';
  if (text.size() > max_data_bytes) {
    throw InputError(
        "as text, its cells take more than the limit of {}; save fewer rows or columns",
        format_bytes(max_data_bytes));
  }
}

/// DuckDB's messages name a file by the descriptor that it got.
std::string without_descriptor(std::string message) {
  const std::size_t start = message.find("/proc/self/fd/");
  if (start == std::string::npos || start == 0) return message;
  const std::size_t end = message.find_first_not_of("0123456789", start + 14);
  return message.replace(start - 1, std::min(end, message.size()) - start + 2, "");
}

}  // namespace

TypedTable::TypedTable(std::span<const DataFile> parts)
    : is_parquet_(parts[0].format == DataFile::Format::parquet) {
  // Each part stays open, and a process may usually have 1,024 open files.
  if (parts.size() > max_table_parts)
    throw InputError("it has more than the limit of {} parts; join them", max_table_parts);
  Names paths;
  for (const DataFile& part : parts) {
    if (part.format != parts[0].format)
      throw InputError("its part {} has another format than the first", part.path.string());
    paths.push_back("'" + files_.emplace_back(open_for_query(part)).path().string() + "'");
  }
  // With another format for dates, DuckDB would guess whether their day or month comes first.
  source_ = fmt::format(
      "read_{}([{}], union_by_name = true{})", is_parquet_ ? "parquet" : "json",
      fmt::join(paths, ", "),
      is_parquet_
          ? ""
          : ", records = true, sample_size = -1, maximum_sample_files = -1, maximum_depth = 5, "
            "map_inference_threshold = -1, field_appearance_threshold = 0, "
            "dateformat = '%Y-%m-%d', timestampformat = '%Y-%m-%d %H:%M:%S'");
  for (const Names& column :
       ask("SELECT column_name, column_type FROM (DESCRIBE FROM " + source_ + ")")) {
    // pandas saves the rows' index under this name.
    if (!column[0].starts_with("__index_level_")) columns_.push_back({column[0], column[1]});
  }
  if (columns_.size() > max_typed_columns) {
    throw InputError("it has more than the limit of {} columns; save it as CSV", max_typed_columns);
  }
  for (const auto& [name, type, length] : columns_) {
    const bool is_pair =
        type.starts_with("STRUCT(") && type.find("bytes BLOB") != std::string::npos;
    const std::string bytes = double_quoted(name) + (is_pair ? ".bytes" : "");
    // Hugging Face's pairs hold either a file's bytes or only its path.
    if (type == "BLOB" ||
        (is_pair && ask(fmt::format("SELECT ({} IS NOT NULL)::VARCHAR FROM {} LIMIT 1", bytes,
                                    source_)) == std::vector<Names>{{"true"}}))
      file_columns_[name] = bytes;
  }
}

void TypedTable::stream(const std::string& query, const std::function<void(DuckDb::Row)>& visit) {
  bool is_visiting = false;
  try {
    database_.for_each_row(query, [&](DuckDb::Row cells) {
      is_visiting = true;
      visit(cells);
      is_visiting = false;
    });
  } catch (const InputError& error) {
    if (is_visiting) throw;
    throw InputError("it cannot be read as {} ({})", is_parquet_ ? "Parquet" : "JSON records",
                     without_descriptor(error.what()));
  }
}

std::vector<Names> TypedTable::ask(const std::string& query) {
  std::vector<Names> rows;
  stream(query, [&](DuckDb::Row cells) { rows.emplace_back(cells.begin(), cells.end()); });
  return rows;
}

std::size_t TypedTable::columns_at_once() const {
  return is_parquet_ ? parquet_columns_at_once : max_typed_columns;
}

void TypedTable::measure_lists() {
  std::vector<TypedColumn*> lists;
  for (TypedColumn& column : columns_) {
    if (is_list_of_numbers(column.type)) lists.push_back(&column);
  }
  for (std::size_t first = 0; first < lists.size(); first += columns_at_once()) {
    Names bounds;
    for (std::size_t i = first; i < std::min(lists.size(), first + columns_at_once()); ++i) {
      bounds.push_back(fmt::format("min(len({0}))::VARCHAR, max(len({0}))::VARCHAR",
                                   flattened(lists[i]->name, lists[i]->type)));
    }
    const Names found =
        ask(fmt::format("SELECT {} FROM {}", fmt::join(bounds, ", "), source_)).at(0);
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      if (found[2 * i] == found[(2 * i) + 1])
        lists[first + i]->length = static_cast<std::size_t>(parse_number(found[2 * i]).value_or(0));
    }
  }
}

TypedTable::Selection TypedTable::select_column(const TypedColumn& column, Names& names) const {
  const std::string own = double_quoted(column.name);
  if (column.length > 0) {
    if (names.size() + column.length > max_spread_columns)
      throw InputError("its lists make more than the limit of {} columns", max_spread_columns);
    for (std::size_t i = 0; i < column.length; ++i)
      names.push_back(fmt::format("{}[{}]", column.name, i));
    return {fmt::format("coalesce(array_to_string(list_transform({}, lambda one: "
                        "coalesce(one::VARCHAR, '')), ','), repeat(',', {}))",
                        flattened(column.name, column.type), column.length - 1),
            true};
  }
  names.push_back(column.name);
  if (file_columns_.contains(column.name)) return {"'file'"};
  if (column.type.starts_with("STRUCT(") && column.type.find("path VARCHAR") != std::string::npos)
    return {own + ".path"};
  // The type JSON stands for a mixture, whose texts a cast would leave in their quotes.
  return {column.type == "JSON" ? "(" + own + " ->> '$')" : own + "::VARCHAR"};
}

void TypedTable::append_columns(Lines& lines, std::span<const Selection> selections) {
  const auto expressions = selections | std::views::transform(&Selection::expression);
  Lines longer;
  stream(fmt::format("SELECT {} FROM {}", fmt::join(expressions, ", "), source_),
         [&](DuckDb::Row cells) {
           if (const std::size_t row = longer.ends.size(); !lines.ends.empty()) {
             const std::size_t start = row == 0 ? 0 : lines.ends.at(row - 1);
             longer.text.append(lines.text, start, lines.ends.at(row) - start).back() = ',';
           }
           for (std::size_t i = 0; i < cells.size(); ++i)
             append_cell(longer.text, cells[i], selections[i].is_spread);
           longer.text.back() = '\n';
           longer.ends.push_back(longer.text.size());
         });
  lines = std::move(longer);
}

Csv TypedTable::cells(const CsvOptions& options) {
  measure_lists();
  Names names;
  std::vector<Selection> selections;
  selections.reserve(columns_.size());
  for (const TypedColumn& column : columns_) selections.push_back(select_column(column, names));
  if (names.empty()) throw InputError("it has no columns");
  Lines lines;
  for (std::span<const Selection> rest = selections; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), columns_at_once());
    append_columns(lines, rest.first(count));
    rest = rest.subspan(count);
  }
  const std::size_t rows = lines.ends.size();
  if (!is_parquet_ && rows < 2) {
    throw InputError(
        "it is JSON, but not a table with an object for each row; in pandas, save it with "
        "to_json(orient='records', lines=True)");
  }
  if (rows == 0) throw InputError("it has no rows");
  return Csv::of_rows(std::move(names), std::move(lines.text), options);
}

Names TypedTable::file_columns() const {
  Names names;
  for (const auto& [name, bytes] : file_columns_) names.push_back(name);
  return names;
}

void TypedTable::for_each_file(const std::string& column,
                               const std::function<void(std::string_view)>& visit) {
  stream(fmt::format("SELECT {} FROM {}", file_columns_.at(column), source_),
         [&](DuckDb::Row cells) { visit(cells[0]); });
}

Names TypedTable::class_names(const std::string& column) {
  if (!is_parquet_) return {};
  const std::vector<Names> found =
      ask(fmt::format("SELECT value FROM parquet_kv_metadata('{}') WHERE key = 'huggingface'",
                      files_[0].path().string()));
  if (found.empty()) return {};
  const nlohmann::json about = parse_unordered_json(found[0][0]);
  const auto place = nlohmann::json::json_pointer("/info/features") / column / "names";
  return expecting("a table as Hugging Face saves it",
                   [&] { return about.contains(place) ? about.at(place).get<Names>() : Names(); });
}

}  // namespace deepassay
