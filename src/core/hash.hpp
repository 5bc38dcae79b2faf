#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace deepassay {

/// Returns the 128-bit XXH3 hash of `bytes`, as 32 hexadecimal digits.
std::string digest_of(std::string_view bytes);

std::uint64_t hash64(std::string_view bytes, std::uint64_t seed);

}  // namespace deepassay
