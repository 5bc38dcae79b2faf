#pragma once

#include <cstdint>

#include "core/array.hpp"

namespace deepassay {

/// A batch of videos has five axes, so more than eight most likely mean a damaged header.
inline constexpr std::size_t max_axes = 8;

/// Elements that fill the rest of a file, as its header describes them.
struct RawArray {
  /// Floats of 16 bits, which are stored as u16 and widened.
  enum class Narrow : std::uint8_t { no, half, brain };
  DType dtype = DType::u8;
  Shape shape;
  std::size_t offset = 0;
  bool big_endian = false;
  /// The first axis varies fastest, as in Fortran.
  bool column_major = false;
  Narrow narrow = Narrow::no;
};

/// Throws InputError, before it allocates, if the header's sizes do not match the file. It copies
/// only what it must convert.
Array take_array(const RawArray& header, const Bytes& file);

}  // namespace deepassay
