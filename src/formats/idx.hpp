#pragma once

#include <string>
#include <string_view>

#include "core/array.hpp"

// IDX is the file format of MNIST and its relatives.
namespace deepassay {

bool is_idx(std::string_view file);

/// Throws InputError if the header is damaged or does not match the file's size.
Array parse_idx(const Bytes& bytes);

/// Returns the file with its values replaced by others of the same type and shape.
std::string refill_idx(std::string_view file, const Array& values);

}  // namespace deepassay
