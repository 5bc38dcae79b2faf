#include "engine/kernels/max_pool.hpp"

#include <algorithm>
#include <cstring>

#include "core/platform.hpp"
#include "engine/kernels/lanes.hpp"

namespace deepassay::engine {
namespace {

/// The cells of one window that lie inside the image.
struct Extent {
  std::int64_t first;
  std::int64_t end;

  Extent(const WindowAxis& axis, std::int64_t index)
      : first(std::max<std::int64_t>(0, (index * axis.stride) - axis.pad_before)),
        end(std::min(axis.input, (index * axis.stride) - axis.pad_before + axis.size)) {}
};

/// Pools as many neighbouring channels of one window as `Values` holds: one, or a vector of them.
template <class Values, class Positions>
void pool_channels(const Window& window, const float* image, Extent rows, Extent columns,
                   Positions channels, std::int64_t first_channel, float* maxima,
                   std::int32_t* sources) {
  const auto cell = [&](std::int64_t row, std::int64_t column) {
    return static_cast<std::int32_t>((((row * window.columns.input) + column) * window.channels) +
                                     first_channel);
  };
  Positions source = channels + cell(rows.first, columns.first);
  Values best;
  std::memcpy(&best, image + cell(rows.first, columns.first), sizeof(best));
  for (std::int64_t row = rows.first; row < rows.end; ++row) {
    for (std::int64_t column = columns.first; column < columns.end; ++column) {
      Values value;
      std::memcpy(&value, image + cell(row, column), sizeof(value));
      // NaN wins, so that divergence shows.
      const auto wins = (value > best) | (value != value);  // NOLINT(misc-redundant-expression)
      best = wins ? value : best;
      source = wins ? channels + cell(row, column) : source;
    }
  }
  std::memcpy(maxima + first_channel, &best, sizeof(best));
  std::memcpy(sources + first_channel, &source, sizeof(source));
}

}  // namespace

DEEPASSAY_VECTORIZED
void max_pool(const Window& window, std::span<const float> images, std::span<float> maxima,
              std::span<std::int32_t> sources) {
  const std::int64_t image_size = window.rows.input * window.columns.input * window.channels;
  // Whole vectors may run past a cell's channels, since the next cell overwrites the excess. Only
  // the last image has nothing after it to read and write.
  std::int64_t done = 0;
  for (std::int64_t start = 0; start < std::ssize(images); start += image_size) {
    const bool may_overrun = start + image_size + lanes <= std::ssize(images);
    for (std::int64_t row = 0; row < window.rows.output; ++row) {
      for (std::int64_t column = 0; column < window.columns.output; ++column) {
        const Extent rows(window.rows, row);
        const Extent columns(window.columns, column);
        const float* image = images.data() + start;
        for (std::int64_t channel = 0; channel < window.channels;) {
          if (channel + lanes <= window.channels ||
              (may_overrun && done + channel + lanes <= std::ssize(maxima))) {
            pool_channels<Floats>(window, image, rows, columns, Integers{0, 1, 2, 3, 4, 5, 6, 7},
                                  channel, maxima.data() + done, sources.data() + done);
            channel += lanes;
          } else {
            pool_channels<float>(window, image, rows, columns, 0, channel++, maxima.data() + done,
                                 sources.data() + done);
          }
        }
        done += window.channels;
      }
    }
  }
}

void max_pool_backward(std::size_t batch, std::span<const float> maxima_gradient,
                       std::span<const std::int32_t> sources, std::span<float> images_gradient) {
  const std::size_t image_size = images_gradient.size() / batch;
  const std::size_t pooled_size = sources.size() / batch;
  for (std::size_t index = 0; index < batch; ++index) {
    const std::span<float> image = images_gradient.subspan(index * image_size, image_size);
    std::ranges::fill(image, 0.0F);
    for (std::size_t i = index * pooled_size; i < (index + 1) * pooled_size; ++i) {
      image[static_cast<std::size_t>(sources[i])] += maxima_gradient[i];
    }
  }
}

}  // namespace deepassay::engine
