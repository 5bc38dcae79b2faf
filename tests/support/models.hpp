#pragma once

#include <map>

#include "core/array.hpp"
#include "formats/zip.hpp"
#include "support/files.hpp"

namespace deepassay {

/// One of the archives in tests/oracles/models, which have a folder for each case.
class SavedModels {
 public:
  explicit SavedModels(const std::string& archive);

  /// Without the special ones, which have no expected values.
  Names cases() const;
  /// Writes a case's files into a folder of that name, and returns it.
  Path unpack(const std::string& name, const Scratch& folder) const;

 private:
  Zip archive_;
};

/// Writes the files of tests/oracles/media.zip into a folder "media", and returns it.
Path unpack_media(const Scratch& folder);

std::map<std::string, Array> read_arrays(const Path& npz);

/// The largest difference, over the larger of 1 and the expected values' size. Infinite if the
/// shapes differ or a value is NaN on one side only.
double error_between(const Array& ours, const Array& expected);

}  // namespace deepassay
