#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/array.hpp"
#include "formats/zip.hpp"

namespace deepassay {

/// Reads a zip archive of npy files, and throws InputError if it is damaged.
class Npz {
 public:
  explicit Npz(Bytes file);

  const Names& names() const { return names_; }
  Array read(const std::string& name) const;
  /// Returns nothing unless there is such an array, and it holds strings.
  std::optional<Names> read_words(const std::string& name) const;

 private:
  Zip archive_;
  Names names_;
};

std::string to_npz(const std::map<std::string, Array>& arrays);

}  // namespace deepassay
