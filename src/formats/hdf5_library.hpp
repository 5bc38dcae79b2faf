#pragma once

#include <string>
#include <string_view>

#include "core/array.hpp"

// These functions wrap the HDF5 library, and throw InputError when one of its calls fails.
namespace deepassay::hdf5 {

/// Returns CBOR: {groups: {PATH: {ATTRIBUTE: [TEXT]}}, arrays: {PATH: {type, shape, offset} or
/// {problem, words}}}.
std::string list_content(std::string_view file);

/// Reads a data set in which list_content found no problem.
std::string read_elements(std::string_view file, const std::string& path, DType dtype);

/// Returns CBOR: the list of the strings in a data set of words.
std::string read_words(std::string_view file, const std::string& path);

}  // namespace deepassay::hdf5
