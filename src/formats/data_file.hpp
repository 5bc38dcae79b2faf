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
};

/// A data file, unpacked. Its format is told from its content, never from its name.
struct DataFile {
  enum class Format : std::uint8_t { npy, idx, npz, hdf5, cifar, csv };
  Path path;
  Format format = Format::csv;
  Bytes content;

  /// This and the other member functions throw InputError for an unreadable or damaged file.
  static DataFile open(const Path& path);

  bool is_archive() const { return format == Format::npz || format == Format::hdf5; }
  NamedArrays archive() const;
  Csv table(const CsvOptions& options) const { return {content.view(), options}; }
};

/// Reads a file of any format. Throws InputError unless it holds exactly one array.
Array read_array(const Path& path, const CsvOptions& options = {});

}  // namespace deepassay
