#pragma once

#include <map>
#include <optional>

#include "formats/data_file.hpp"

namespace deepassay {

using ArraysByName = std::map<std::string, Array>;

/// How to read a CSV file. All columns that are not named here are inputs.
struct CsvColumns {
  std::optional<std::string> label;
  Names dropped;
  std::optional<bool> has_header;
};

/// A data file as arrays, which can be written again in its own format with other values.
class EditableFile {
 public:
  /// Throws InputError if the file cannot be read, or is HDF5, of which no copy can be written.
  EditableFile(const Path& path, const CsvColumns& columns);

  /// An archive's arrays keep their names, a table and a CIFAR batch have "x" and "y", and the one
  /// array of another file is called "". A table's labels are numbered, and its inputs are empty
  /// unless all are numbers.
  const ArraysByName& arrays() const { return arrays_; }
  DataFile::Format format() const { return file_.format; }
  /// Whether its arrays may change their type.
  bool takes_any_type() const;

  std::string content_with(const ArraysByName& arrays) const;

 private:
  void read_table(const CsvColumns& columns);
  std::string table_with(const ArraysByName& arrays) const;

  DataFile file_;
  bool is_packed_;
  ArraysByName arrays_;
  std::optional<Csv> table_;
  std::vector<std::size_t> input_columns_;
  std::optional<std::size_t> label_column_;
  Names labels_;
};

}  // namespace deepassay
