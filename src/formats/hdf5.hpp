#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/array.hpp"
#include "core/text.hpp"

namespace deepassay {

bool is_hdf5(std::string_view file);

/// Reads an HDF5 file, and throws InputError if it is damaged. Paths have no leading slash, and the
/// root is "". Links to other files, external data and filter plug-ins are never followed.
class Hdf5 {
 public:
  explicit Hdf5(Bytes file);

  /// Every data set's path, sorted.
  const Names& names() const { return names_; }
  bool has_group(const std::string& path) const { return attributes_.contains(path); }
  /// Returns a group's attribute of text or of a list of texts; empty if it has none.
  Names texts(const std::string& group, const std::string& attribute) const;
  /// A data set that is stored plainly is not copied.
  Array read(const std::string& path) const;
  /// Returns nothing unless there is such a data set, and it holds strings.
  std::optional<Names> read_words(const std::string& path) const;

  /// Returns the whole file with other elements in these data sets, which must hold floats plainly.
  std::string with_elements(const std::map<std::string, std::vector<float>>& elements) const;

 private:
  Bytes file_;
  Names names_;
  std::map<std::string, std::map<std::string, Names>> attributes_;
  /// How each data set is stored, or why it cannot be read.
  struct Stored {
    DType dtype = DType::f32;
    Shape shape;
    /// The offset is -1 unless the data set is stored plainly.
    std::int64_t offset = -1;
    std::string problem;
    bool holds_words = false;
  };
  std::map<std::string, Stored> stored_;
};

}  // namespace deepassay
