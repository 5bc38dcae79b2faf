#include "engine/torch_messages.hpp"

#include <c10/util/Exception.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <mutex>
#include <set>

namespace deepassay::engine {
namespace {

/// GPU failures are recognised by these prefixes, as LibTorch has no one exception type for them.
/// The last two come from cuDNN, mostly when it is out of memory.
constexpr std::array<std::string_view, 7> gpu_errors{
    "CUDA out of memory",   "CUDA error",      "CUDA driver error", "cuDNN error",
    "cuDNN Frontend error", "FIND was unable", "GET was unable"};

class NewWarnings final : public c10::WarningHandler {
 public:
  void process(const c10::Warning& warning) override {
    const std::string& text = warning.msg();
    // cuDNN copies an LSTM's weights into one block, which users can do nothing about.
    if (text.starts_with("RNN module weights")) return;
    const std::scoped_lock lock(mutex_);
    if (!seen_.insert(text).second) return;
    // What follows these words is advice for PyTorch's users.
    std::cerr << fmt::format("warning: LibTorch: {}\n", text.substr(0, text.find(", but you set")));
  }

 private:
  std::mutex mutex_;
  std::set<std::string> seen_;
};

}  // namespace

std::optional<std::string> gpu_failure(const std::exception& error) {
  const auto* thrown = dynamic_cast<const c10::Error*>(&error);
  if (thrown == nullptr) return {};
  std::string_view cause = thrown->msg();
  cause = cause.substr(0, cause.find('\n'));
  if (std::ranges::none_of(gpu_errors, [&](auto start) { return cause.starts_with(start); }))
    return {};
  if (cause.find("out of memory") != std::string_view::npos ||
      cause.find("ALLOC") != std::string_view::npos)
    return "the GPU is out of memory; run the same command with fewer --jobs";
  return fmt::format(
      "the GPU failed with \"{}\"; try again with fewer --jobs. If it fails again, check that the "
      "driver "
      "suits this build, or use --device cpu",
      cause);
}

void warn_once_each() {
  static NewWarnings handler;
  c10::WarningUtils::set_warning_handler(&handler);
}

}  // namespace deepassay::engine
