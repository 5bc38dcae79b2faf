#include "formats/typed_table.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "formats/bytes.hpp"
#include "formats/json_file.hpp"

namespace deepassay {
namespace {

constexpr std::size_t max_typed_columns = 100'000;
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
  require_shallow_json(text);
  copy.append(text);
  return copy;
}

bool is_list_of_numbers(std::string_view type) {
  const Names elements{"BOOLEAN",   "TINYINT",  "SMALLINT", "INTEGER", "BIGINT", "UTINYINT",
                       "USMALLINT", "UINTEGER", "UBIGINT",  "FLOAT",   "DOUBLE"};
  return type.ends_with("[]") && std::ranges::count(elements, type.substr(0, type.size() - 2)) > 0;
}

void append_row(std::string& text, const auto& cells) {
  for (const std::string_view cell : cells) {
    const bool needs_quotes = cell.find_first_of("\",\r\n") != std::string_view::npos;
    if (!needs_quotes) text += cell;
    if (needs_quotes) text += DuckDb::identifier(cell);
    text += ',';
  }
  text.back() = '\n';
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
          : ", records = true, sample_size = -1, maximum_sample_files = -1, maximum_depth = 3, "
            "map_inference_threshold = -1, field_appearance_threshold = 0, "
            "dateformat = '%Y-%m-%d', timestampformat = '%Y-%m-%d %H:%M:%S'");
  for (const Names& column :
       ask("SELECT column_name, column_type FROM (DESCRIBE FROM " + source_ + ")")) {
    // pandas saves the rows' index under this name.
    if (!column[0].starts_with("__index_level_")) columns_.push_back({column[0], column[1]});
  }
  for (const auto& [name, type] : columns_) {
    const bool is_pair =
        type.starts_with("STRUCT(") && type.find("bytes BLOB") != std::string::npos;
    const std::string bytes = DuckDb::identifier(name) + (is_pair ? ".bytes" : "");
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

void TypedTable::select_column(const TypedColumn& column, Names& names, Names& expressions) {
  const std::string own = DuckDb::identifier(column.name);
  if (is_list_of_numbers(column.type)) {
    const Names lengths =
        ask(fmt::format("SELECT min(len({0}))::VARCHAR, max(len({0}))::VARCHAR FROM {1}", own,
                        source_))
            .at(0);
    const double length = lengths[0] == lengths[1] ? parse_number(lengths[0]).value_or(0) : 0;
    const auto count = static_cast<std::size_t>(std::min<double>(length, max_typed_columns + 1));
    for (std::size_t i = 0; i < count; ++i) {
      names.push_back(fmt::format("{}[{}]", column.name, i));
      expressions.push_back(fmt::format("{}[{}]::VARCHAR", own, i + 1));
    }
    if (count > 0) return;
  }
  names.push_back(column.name);
  if (file_columns_.contains(column.name)) {
    expressions.emplace_back("'file'");
  } else if (column.type.starts_with("STRUCT(") &&
             column.type.find("path VARCHAR") != std::string::npos) {
    expressions.push_back(own + ".path");
  } else {
    // The type JSON stands for a mixture, whose texts a cast would leave in their quotes.
    expressions.push_back(column.type == "JSON" ? "(" + own + " ->> '$')" : own + "::VARCHAR");
  }
}

Csv TypedTable::cells(const CsvOptions& options) {
  Names names;
  Names expressions;
  for (const TypedColumn& column : columns_) {
    select_column(column, names, expressions);
    if (names.size() > max_typed_columns)
      throw InputError("it has more than the limit of {} columns", max_typed_columns);
  }
  if (names.empty()) throw InputError("it has no columns");
  std::string text;
  std::size_t rows = 0;
  stream(fmt::format("SELECT {} FROM {}", fmt::join(expressions, ", "), source_),
         [&](DuckDb::Row row) {
           append_row(text, row);
           ++rows;
         });
  if (!is_parquet_ && rows < 2) {
    throw InputError(
        "it is JSON, but not a table with an object for each row; in pandas, save it with "
        "to_json(orient='records', lines=True)");
  }
  if (rows == 0) throw InputError("it has no rows");
  return Csv::of_rows(std::move(names), std::move(text), options);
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
