#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "core/platform.hpp"

namespace deepassay::engine {

/// Tunes the calling thread for LibTorch while it lives: no helper threads, no subnormal numbers,
/// and freed tensors kept for the next step, which spares the kernel from zeroing their pages
/// again.
class ComputeScope {
 public:
  ComputeScope();
  ~ComputeScope();
  ComputeScope(const ComputeScope&) = delete;
  ComputeScope& operator=(const ComputeScope&) = delete;

  /// Returns a cached block of exactly this size, or null if there is none.
  void* take(std::size_t bytes);
  /// Caches a freed block. Returns false if the cache is full.
  bool keep(void* block, std::size_t bytes);

 private:
  FlushSubnormals flush_;
  ComputeScope* outer_;
  std::unordered_map<std::size_t, std::vector<void*>> blocks_;
  std::size_t kept_bytes_ = 0;
};

}  // namespace deepassay::engine
