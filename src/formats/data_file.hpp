#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "core/array.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "formats/csv.hpp"

namespace deepassay {

/// Holds named arrays, each of which is read only on demand.
struct NamedArrays {
  Names names;
  std::function<Array(const std::string&)> read;
  /// This gives nothing unless the array holds a string for each row.
  std::function<std::optional<Names>(const std::string&)> read_words;
};

/// A data file, unpacked. Its format is told from its content, never from its name.
struct DataFile {
  enum class Format : std::uint8_t { npy, idx, npz, hdf5, cifar, csv, parquet, json };
  enum class Packing : std::uint8_t { none, gzip, zip };
  Path path;
  Format format = Format::csv;
  Bytes content;
  Packing packing = Packing::none;

  /// This and the other member functions throw InputError for an unreadable or damaged file.
  static DataFile open(const Path& path);

  bool is_archive() const { return format == Format::npz || format == Format::hdf5; }
  NamedArrays archive() const;
  /// Whether TypedTable reads it.
  bool is_typed_table() const { return format == Format::parquet || format == Format::json; }
  bool is_table() const { return format == Format::csv || is_typed_table(); }
  Csv table(const CsvOptions& options) const;
};

/// Reads a file of any format. Throws InputError unless it holds exactly one array.
Array read_array(const Path& path, const CsvOptions& options = {});

/// Returns the word of each row, if the file is one array of strings or one column of words.
std::optional<Names> read_words(const DataFile& file, const CsvOptions& options);

}  // namespace deepassay
