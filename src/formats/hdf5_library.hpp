#pragma once

#include <string>
#include <string_view>

#include "core/array.hpp"

// The calls of the HDF5 library. They throw InputError.
namespace deepassay::hdf5 {

/// CBOR: {groups: {PATH: {ATTRIBUTE: [TEXT]}}, arrays: {PATH: {type, shape, offset} or {problem}}}.
std::string list_content(std::string_view file);

/// A data set that list_content found no problem with.
std::string read_elements(std::string_view file, const std::string& path, DType dtype);

}  // namespace deepassay::hdf5
