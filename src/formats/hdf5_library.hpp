#pragma once

#include <string>
#include <string_view>

#include "core/array.hpp"

// These functions wrap the HDF5 library, and throw InputError when one of its calls fails.
namespace deepassay::hdf5 {

/// Returns CBOR: {groups: {PATH: {ATTRIBUTE: [TEXT]}}, arrays: {PATH: {type, shape, offset} or
/// {problem}}}.
std::string list_content(std::string_view file);

/// Reads a data set in which list_content found no problem.
std::string read_elements(std::string_view file, const std::string& path, DType dtype);

}  // namespace deepassay::hdf5
