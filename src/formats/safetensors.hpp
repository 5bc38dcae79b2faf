#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/array.hpp"

// Safetensors is Hugging Face's file format for named arrays.
namespace deepassay {

bool is_safetensors(std::string_view file);

/// Throws InputError if the header is damaged or does not match the data.
std::map<std::string, Array> parse_safetensors(const Bytes& file);

std::string to_safetensors(const std::map<std::string, Array>& arrays);

}  // namespace deepassay
