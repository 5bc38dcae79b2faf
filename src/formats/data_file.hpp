#pragma once

#include <cstdint>
#include <string>

#include "core/array.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "formats/csv.hpp"

namespace deepassay {

/// A data file, unpacked. Its format is told from its content, never from its name.
struct DataFile {
  enum class Format : std::uint8_t { npy, npz, idx, csv };
  Path path;
  Format format = Format::csv;
  std::string content;

  /// Throws InputError.
  static DataFile open(const Path& path);

  /// Calls `parse`, and puts the path before any InputError.
  template <class Parse>
  auto naming_errors(const Parse& parse) const {
    try {
      return parse();
    } catch (const InputError& error) {
      throw InputError("{}: {}", path.string(), error.what());
    }
  }
};

/// The one array in a file of any format. Throws InputError.
Array read_array(const Path& path, const CsvOptions& options = {});

}  // namespace deepassay
