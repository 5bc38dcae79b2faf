#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/array.hpp"

// Hugging Face's format for named arrays.
namespace deepassay {

bool is_safetensors(std::string_view file);

/// Throws InputError.
std::map<std::string, Array> parse_safetensors(const Bytes& file);

std::string to_safetensors(const std::map<std::string, Array>& arrays);

}  // namespace deepassay
