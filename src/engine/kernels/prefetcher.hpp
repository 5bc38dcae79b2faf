#pragma once

#include <algorithm>
#include <array>
#include <span>

namespace deepassay::engine {

/// Brings the memory of the next rows into the cache while a kernel computes on the current ones.
/// A stage names that memory, and the kernels ask for a few cache lines between their tiles, so
/// that waiting for memory and arithmetic overlap.
class Prefetcher {
 public:
  using Ranges = std::array<std::span<const float>, 4>;

  /// Ranges may be empty.
  void start(const Ranges& ranges) {
    ranges_ = ranges;
    next_ = 0;
  }

  /// Asks for as much memory as arrives during this many multiplications of vectors.
  void advance(std::size_t multiplications) {
    while (next_ < ranges_.size() && ranges_[next_].empty()) ++next_;
    if (next_ == ranges_.size()) return;
    std::span<const float>& range = ranges_[next_];
    const std::size_t count = std::min(range.size(), (1 + (multiplications / per_line)) * line);
    for (std::size_t at = 0; at < count; at += line) __builtin_prefetch(&range[at], 0, 2);
    range = range.subspan(count);
  }

 private:
  /// The floats in a cache line.
  static constexpr std::size_t line = 16;
  /// A line for every 32 multiplications is about 13 GB/s, which one core gets from memory.
  static constexpr std::size_t per_line = 32;

  Ranges ranges_;
  std::size_t next_ = 0;
};

inline constinit thread_local Prefetcher prefetcher{};

}  // namespace deepassay::engine
