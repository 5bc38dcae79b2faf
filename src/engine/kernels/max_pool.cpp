#include "engine/kernels/max_pool.hpp"

#include <algorithm>

#include "core/platform.hpp"
#include "engine/kernels/lanes.hpp"

namespace deepassay::engine {
namespace {

std::int64_t place_of(const WindowAxis& axis, std::int64_t window, std::int64_t cell) {
  return std::clamp<std::int64_t>((window * axis.stride) - axis.pad_before + cell, 0,
                                  axis.input - 1);
}

/// A vector may run past a cell's channels, since the next cell overwrites the excess.
template <bool WithSources>
void pool_cells(std::span<const std::int32_t> pixels, std::size_t area, std::size_t channels,
                const float* image, float* maxima, std::int32_t* sources) {
  for (std::size_t done = 0; !pixels.empty(); pixels = pixels.subspan(area), done += channels) {
    for (std::size_t channel = 0; channel < channels; channel += lanes) {
      Floats best;
      Floats value;
      load(best, image + (pixels[0] * channels) + channel);
      Integers source = Integers{} + pixels[0];
      for (std::size_t cell = 1; cell < area; ++cell) {
        load(value, image + (pixels[cell] * channels) + channel);
        // NaN counts as the maximum, so that divergence can be detected.
        const auto wins = (value > best) | (value != value);  // NOLINT(misc-redundant-expression)
        best = wins ? value : best;
        source = wins ? Integers{} + pixels[cell] : source;
      }
      store(maxima + done + channel, best);
      if constexpr (WithSources) store(sources + done + channel, source);
    }
  }
}

DEEPASSAY_VECTORIZED
void pool(std::span<const std::int32_t> pixels, std::size_t area, std::size_t channels,
          const float* image, float* maxima, std::int32_t* sources) {
  const auto of_area = [&](std::size_t cells) {
    if (sources == nullptr) {
      pool_cells<false>(pixels, cells, channels, image, maxima, sources);
    } else {
      pool_cells<true>(pixels, cells, channels, image, maxima, sources);
    }
  };
  // The common window of four cells gets an unrolled copy of the loop.
  if (area == 4) {
    of_area(4);
  } else {
    of_area(area);
  }
}

}  // namespace

MaxPool::MaxPool(const Window& window)
    : channels_(window.channels),
      area_(window.rows.size * window.columns.size),
      image_size_(window.rows.input * window.columns.input * window.channels) {
  const WindowAxis& rows = window.rows;
  const WindowAxis& columns = window.columns;
  for (std::int64_t index = 0; index < rows.output * columns.output; ++index) {
    for (std::int64_t cell = 0; cell < rows.size * columns.size; ++cell) {
      pixels_.push_back(static_cast<std::int32_t>(
          (place_of(rows, index / columns.output, cell / columns.size) * columns.input) +
          place_of(columns, index % columns.output, cell % columns.size)));
    }
  }
}

void MaxPool::forward(const float* image, float* maxima, std::int32_t* sources) const {
  pool(pixels_, area_, channels_, image, maxima, sources);
}

void max_pool_backward(std::size_t count, std::size_t channels,
                       std::span<const float> maxima_gradient,
                       std::span<const std::int32_t> sources, std::span<float> images_gradient) {
  const std::size_t image_size = images_gradient.size() / count;
  const std::size_t pooled_size = sources.size() / count;
  for (std::size_t index = 0; index < count; ++index) {
    const std::span<float> image = images_gradient.subspan(index * image_size, image_size);
    std::ranges::fill(image, 0.0F);
    for (std::size_t cell = index * pooled_size; cell < (index + 1) * pooled_size;
         cell += channels) {
      for (std::size_t channel = 0; channel < channels; ++channel)
        image[(sources[cell + channel] * channels) + channel] += maxima_gradient[cell + channel];
    }
  }
}

}  // namespace deepassay::engine
