#pragma once

#include <string>

#include "core/array.hpp"

namespace deepassay {

inline constexpr std::size_t max_axes = 8;

/// Elements that fill the rest of a file, as its header describes them.
struct RawArray {
  DType dtype = DType::u8;
  Shape shape;
  std::size_t offset = 0;
  bool big_endian = false;
  /// The first axis varies fastest, as in Fortran.
  bool column_major = false;
};

/// Checks the header's sizes against the file before it allocates. Throws InputError.
Array take_array(const RawArray& header, std::string file);

}  // namespace deepassay
