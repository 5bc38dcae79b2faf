#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

// The compiler maps these vector types to whatever SIMD registers the processor has.
namespace deepassay::engine {

/// Eight floats fill one AVX2 register.
inline constexpr std::size_t lanes = 8;

using Floats = float __attribute__((vector_size(lanes * sizeof(float))));
using Integers = std::int32_t __attribute__((vector_size(lanes * sizeof(std::int32_t))));

/// Kernels read and write whole vectors, so this many more elements must follow their arrays.
/// It is the number of floats in the widest vector, that of AVX-512.
inline constexpr std::size_t slack = 16;

/// An array that starts on a cache line and is followed by `slack`.
template <class T>
class Buffer {
 public:
  /// Returns room for `count` values. The old values are lost if the buffer grows.
  std::span<T> sized(std::size_t count) {
    constexpr std::size_t line = 64;
    if (count + slack + line > storage_.size()) storage_.assign(count + slack + line, T{});
    const std::size_t past_line = reinterpret_cast<std::uintptr_t>(storage_.data()) % line;
    return values_ = {storage_.data() + ((line - past_line) / sizeof(T)), count};
  }

  std::span<T> values() const { return values_; }

  Buffer() = default;
  ~Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(Buffer&&) noexcept = default;

 private:
  std::vector<T> storage_;
  std::span<T> values_;
};

template <class Vector, class T>
void load(Vector& vector, const T* from) {
  std::memcpy(&vector, from, sizeof(vector));
}

template <class Vector, class T>
void store(T* to, const Vector& vector) {
  std::memcpy(to, &vector, sizeof(vector));
}

}  // namespace deepassay::engine
