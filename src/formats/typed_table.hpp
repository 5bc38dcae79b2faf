#pragma once

#include <functional>
#include <map>

#include "core/descriptor.hpp"
#include "formats/data_file.hpp"
#include "formats/duckdb.hpp"

namespace deepassay {

/// A table in Parquet files or in JSON records, whose columns have types. Several files are its
/// parts, in order. All functions throw InputError if a file is damaged or over a limit.
class TypedTable {
 public:
  explicit TypedTable(std::span<const DataFile> parts);

  /// Returns the cells as a CSV file would hold them. A list of numbers becomes a column for each,
  /// named as in "x[0]". A file that is held in a cell is represented by a word.
  Csv cells(const CsvOptions& options);

  /// The columns whose cells hold whole files, as Hugging Face's images and clips do.
  Names file_columns() const;
  /// Visits the file in each row of such a column.
  void for_each_file(const std::string& column, const std::function<void(std::string_view)>& visit);

  /// Returns the names that Hugging Face records for the classes in a column of numbers, if any.
  Names class_names(const std::string& column);

 private:
  struct TypedColumn {
    std::string name;
    std::string type;
    /// This is set for lists of numbers that all have one length.
    std::size_t length = 0;
  };

  struct Selection {
    std::string expression;
    /// Whether it gives several cells, with commas between them.
    bool is_spread = false;
  };
  struct Lines {
    std::string text;
    std::vector<std::size_t> ends;
  };

  std::vector<Names> ask(const std::string& query);
  void stream(const std::string& query, const std::function<void(DuckDb::Row)>& visit);
  std::size_t columns_at_once() const;
  void measure_lists();
  Selection select_column(const TypedColumn& column, Names& names) const;
  void append_columns(Lines& lines, std::span<const Selection> selections);

  DuckDb database_;
  bool is_parquet_;
  std::vector<Descriptor> files_;
  /// The call that reads all files, for a query.
  std::string source_;
  std::vector<TypedColumn> columns_;
  /// Maps each column of files to the expression for their bytes.
  std::map<std::string, std::string> file_columns_;
};

}  // namespace deepassay
