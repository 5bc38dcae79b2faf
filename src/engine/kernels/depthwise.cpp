#include "engine/kernels/depthwise.hpp"

#include <array>

#include "core/platform.hpp"
#include "engine/kernels/sparse_conv.hpp"
#include "engine/kernels/vectors.hpp"

namespace deepassay::engine {
namespace {

template <std::size_t Count>
struct Registers {
  Floats of[Count];  // NOLINT(modernize-avoid-c-arrays): templates drop vector_size.
};

/// Splits `count` items into runs that fit the registers. `visit` gets a run's first item, and its
/// length as a template argument.
template <std::size_t Longest, class Visit>
void for_each_run(std::size_t count, const Visit& visit) {
  std::size_t first = 0;
  for (; first + Longest <= count; first += Longest) visit.template operator()<Longest>(first);
  for (; first + 3 <= count; first += 3) visit.template operator()<3>(first);
  for (; first < count; ++first) visit.template operator()<1>(first);
}

}  // namespace

Depthwise::Depthwise(const Window& window)
    : channels_(window.channels), starts_(window_starts(window)) {
  for (std::int64_t row = 0; row < window.rows.size; ++row) {
    for (std::int64_t column = 0; column < window.columns.size; ++column) {
      taps_.push_back(((row * window.rows.dilation * window.columns.input) +
                       (column * window.columns.dilation)) *
                      channels_);
    }
  }
}

DEEPASSAY_VECTORIZED
void Depthwise::forward(const float* image, const float* kernel, const float* bias,
                        float* output) const {
  const std::size_t channels = channels_;
  const std::span<const std::size_t> taps = taps_;
  for_each_run<8>(starts_.size(), [&]<std::size_t Pixels>(std::size_t first) {
    std::array<const float*, Pixels> windows{};
    for (std::size_t i = 0; i < Pixels; ++i) windows[i] = image + starts_[first + i];
    for (std::size_t channel = 0; channel < channels; channel += lanes) {
      Registers<Pixels> sums;
      for (Floats& sum : sums.of) sum = bias == nullptr ? Floats{} : vector_at(bias + channel);
      const float* weights = kernel + channel;
      for (const std::size_t tap : taps) {
        const Floats weight = vector_at(weights);
        weights += channels;
        for (std::size_t i = 0; i < Pixels; ++i)
          sums.of[i] += weight * vector_at(windows[i] + tap + channel);
      }
      for (std::size_t i = 0; i < Pixels; ++i)
        store(output + ((first + i) * channels) + channel, sums.of[i]);
    }
  });
}

DEEPASSAY_VECTORIZED
void Depthwise::add_kernel_gradient(const float* image, const float* gradient, float* sums) const {
  const std::size_t channels = channels_;
  for_each_run<9>(taps_.size(), [&]<std::size_t Taps>(std::size_t first) {
    for (std::size_t channel = 0; channel < channels; channel += lanes) {
      std::array<const float*, Taps> cells{};
      for (std::size_t i = 0; i < Taps; ++i) cells[i] = image + taps_[first + i] + channel;
      Registers<Taps> found{};
      const float* next = gradient + channel;
      for (const std::size_t start : starts_) {
        const Floats incoming = vector_at(next);
        next += channels;
        for (std::size_t i = 0; i < Taps; ++i)
          found.of[i] += incoming * vector_at(cells[i] + start);
      }
      for (std::size_t i = 0; i < Taps; ++i)
        add_to(sums + ((first + i) * channels) + channel, found.of[i]);
    }
  });
}

// Neighbouring windows overlap, so a tap at a time keeps additions from waiting for each other.
DEEPASSAY_VECTORIZED
void Depthwise::add_image_gradient(const float* kernel, const float* gradient, float* sums) const {
  const std::size_t channels = channels_;
  const std::span<const std::size_t> taps = taps_;
  for_each_run<8>(starts_.size(), [&]<std::size_t Pixels>(std::size_t first) {
    std::array<float*, Pixels> windows{};
    for (std::size_t i = 0; i < Pixels; ++i) windows[i] = sums + starts_[first + i];
    for (std::size_t channel = 0; channel < channels; channel += lanes) {
      Registers<Pixels> incoming;
      for (std::size_t i = 0; i < Pixels; ++i)
        incoming.of[i] = vector_at(gradient + ((first + i) * channels) + channel);
      const float* weights = kernel + channel;
      for (const std::size_t tap : taps) {
        const Floats weight = vector_at(weights);
        weights += channels;
        for (std::size_t i = 0; i < Pixels; ++i)
          add_to(windows[i] + tap + channel, weight * incoming.of[i]);
      }
    }
  });
}

}  // namespace deepassay::engine
