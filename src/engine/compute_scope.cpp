#include "engine/compute_scope.hpp"

#include <ATen/Parallel.h>
#include <c10/core/AutogradState.h>
#include <c10/core/CPUAllocator.h>
#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <new>
#include <utility>

#include "engine/torch_messages.hpp"

namespace deepassay::engine {
namespace {

/// A block starts with its size, in a header as long as the alignment that LibTorch expects.
constexpr std::size_t header_bytes = 64;
constexpr std::align_val_t alignment{header_bytes};

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t most_kept_bytes = 0;  // Reuse would hide faults from the sanitizer.
#else
/// This limit applies to each thread, and bounds what the cache adds to the memory of a job.
constexpr std::size_t most_kept_bytes = std::size_t{256} << 20U;
#endif

thread_local ComputeScope* current_scope = nullptr;

void release(void* data) {
  if (data == nullptr) return;
  void* block = static_cast<char*>(data) - header_bytes;
  std::size_t bytes = 0;
  std::memcpy(&bytes, block, sizeof(bytes));
  if (current_scope == nullptr || !current_scope->keep(block, bytes)) {
    ::operator delete(block, alignment);
  }
}

class ReusingAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t wanted) override {
    // Sizes are rounded up to eight per doubling, so a shorter last batch reuses most blocks.
    const std::size_t step = std::max(header_bytes, std::bit_floor(wanted) / 8);
    const std::size_t bytes = most_kept_bytes == 0 ? wanted : (wanted + step - 1) / step * step;
    void* block = current_scope == nullptr ? nullptr : current_scope->take(bytes);
    if (block == nullptr) block = ::operator new(header_bytes + bytes, alignment);
    std::memcpy(block, &bytes, sizeof(bytes));
    void* data = static_cast<char*>(block) + header_bytes;
    return {data, data, release, c10::Device(c10::kCPU)};
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

/// MKL's kernels for AVX-512 and AVX10 are 190 MB that an installation leaves out, and without this
/// call it would fall back to its slowest ones. The plan and oneDNN choose their own instructions.
void keep_mkl_to_avx2() {
  constexpr int mkl_enable_avx2 = 2;
  // Not every LibTorch is built on MKL.
  if (void* enable = dlsym(RTLD_DEFAULT, "MKL_Enable_Instructions"))
    reinterpret_cast<int (*)(int)>(enable)(mkl_enable_avx2);
}

}  // namespace

ComputeScope::ComputeScope() : outer_(std::exchange(current_scope, this)) {
  static std::once_flag process_tuned;
  std::call_once(process_tuned, [] {
    keep_mkl_to_avx2();
    // The allocator is never destroyed, since LibTorch's caches free memory during exit.
    static auto* const allocator = new ReusingAllocator;
    c10::SetCPUAllocator(allocator, 1);
    at::set_num_threads(1);
  });
  at::internal::lazy_init_num_threads();
  warn_once_each();
  // Otherwise the backward passes of all jobs on a GPU would queue on one thread.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
}

ComputeScope::~ComputeScope() {
  current_scope = outer_;
  for (const auto& [bytes, blocks] : blocks_) {
    for (void* block : blocks) ::operator delete(block, alignment);
  }
}

void* ComputeScope::take(std::size_t bytes) {
  std::vector<void*>& blocks = blocks_[bytes];
  if (blocks.empty()) return nullptr;
  void* block = blocks.back();
  blocks.pop_back();
  kept_bytes_ -= bytes;
  return block;
}

bool ComputeScope::keep(void* block, std::size_t bytes) {
  if (kept_bytes_ + bytes >= most_kept_bytes) return false;
  blocks_[bytes].push_back(block);
  kept_bytes_ += bytes;
  return true;
}

}  // namespace deepassay::engine
