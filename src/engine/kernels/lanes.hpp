#pragma once

#include <cstdint>

// Vectors that the compiler maps to whatever registers the processor has.
namespace deepassay::engine {

inline constexpr std::int64_t lanes = 8;

using Floats = float __attribute__((vector_size(lanes * sizeof(float))));
using Integers = std::int32_t __attribute__((vector_size(lanes * sizeof(std::int32_t))));

}  // namespace deepassay::engine
