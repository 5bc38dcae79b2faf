#pragma once

#include <map>
#include <optional>

#include "formats/data_file.hpp"

namespace deepassay::metamorphic {

using Arrays = std::map<std::string, Array>;

/// Of a CSV file. All columns that are not named here are inputs.
struct Columns {
  std::optional<std::string> label;
  Names dropped;
  std::optional<bool> has_header;
};

/// A data file as arrays, which can be written again in its own format with other values.
class StoredFile {
 public:
  /// Throws InputError.
  StoredFile(const Path& path, const Columns& columns);

  /// An archive's by their names. A table and a CIFAR batch have "x" and "y"; the one array of
  /// another file is called "". A table's labels are numbered, and its inputs are empty unless all
  /// are numbers.
  const Arrays& arrays() const { return arrays_; }
  DataFile::Format format() const { return file_.format; }
  /// Whether its arrays may change their type.
  bool takes_any_type() const;

  std::string content_with(const Arrays& arrays) const;

 private:
  void read_table(const Columns& columns);
  std::string table_with(const Arrays& arrays) const;

  DataFile file_;
  bool is_packed_;
  Arrays arrays_;
  std::optional<Csv> table_;
  std::vector<std::size_t> input_columns_;
  std::optional<std::size_t> label_column_;
  Names labels_;
};

}  // namespace deepassay::metamorphic
