#include "engine/kernels/depthwise.hpp"

#include <array>
#include <map>

#include "core/platform.hpp"
#include "engine/kernels/prefetcher.hpp"
#include "engine/kernels/vectors.hpp"

namespace deepassay::engine {
namespace {

using Region = Depthwise::Region;

/// Returns the regions along one axis, in indices. Backwards, the targets are the input's cells.
std::vector<Region> regions_along(const WindowAxis& axis, bool backwards) {
  std::vector<std::map<std::size_t, std::size_t>> weights(backwards ? axis.input : axis.output);
  for (std::int64_t output = 0; output < axis.output; ++output) {
    for (std::int64_t tap = 0; tap < axis.size; ++tap) {
      const std::int64_t input = (output * axis.stride) + (tap * axis.dilation) - axis.pad_before;
      if (input >= 0 && input < axis.input)
        weights[backwards ? input : output][backwards ? output : input] = tap;
    }
  }
  std::vector<Region> regions;
  for (std::size_t target = 0; target < weights.size(); ++target) {
    const std::size_t first = weights[target].empty() ? 0 : weights[target].begin()->first;
    Region own;
    for (const auto& [source, weight] : weights[target]) {
      own.taps.push_back(source - first);
      own.weights.push_back(weight);
    }
    auto same = std::ranges::find_if(regions, [&](const Region& other) {
      return other.taps == own.taps && other.weights == own.weights;
    });
    if (same == regions.end()) same = regions.insert(same, own);
    same->targets.push_back(target);
    same->sources.push_back(first);
  }
  return regions;
}

std::vector<Region> regions_of(const Window& window, bool backwards) {
  const WindowAxis& axis = window.columns;
  const auto crossed = [&](const Offsets& rows, const Offsets& columns, std::size_t width) {
    Offsets all;
    for (const std::size_t row : rows) {
      for (const std::size_t column : columns)
        all.push_back(((row * width) + column) * window.channels);
    }
    return all;
  };
  const std::size_t source_width = backwards ? axis.output : axis.input;
  const std::vector<Region> across = regions_along(axis, backwards);
  std::vector<Region> regions;
  for (const Region& rows : regions_along(window.rows, backwards)) {
    for (const Region& columns : across) {
      regions.push_back(
          {crossed(rows.targets, columns.targets, backwards ? axis.input : axis.output),
           crossed(rows.sources, columns.sources, source_width),
           crossed(rows.taps, columns.taps, source_width),
           crossed(rows.weights, columns.weights, axis.size)});
    }
  }
  return regions;
}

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

/// Writes each target's sum of taps, added to what `start` gives for its offset and channel.
template <class Start>
void sum_taps(const Region& region, std::size_t channels, const float* from, const float* kernel,
              float* to, const Start& start) {
  const std::span<const std::size_t> taps = region.taps;
  const std::size_t* const weights = region.weights.data();
  for_each_run<6>(region.targets.size(), [&]<std::size_t Pixels>(std::size_t first) {
    const std::size_t* const targets = &region.targets[first];
    // These multiplications also load a vector each, and so take twice as long.
    prefetcher.advance(2 * Pixels * taps.size() * channels / lanes);
    std::array<const float*, Pixels> sources{};
    for (std::size_t i = 0; i < Pixels; ++i) sources[i] = from + region.sources[first + i];
    for (std::size_t channel = 0; channel < channels; channel += lanes) {
      Registers<Pixels> sums;
      for (std::size_t i = 0; i < Pixels; ++i) sums.of[i] = start(targets[i], channel);
      for (std::size_t tap = 0; tap < taps.size(); ++tap) {
        const Floats weight = vector_at(kernel + weights[tap] + channel);
        for (std::size_t i = 0; i < Pixels; ++i)
          sums.of[i] += weight * vector_at(sources[i] + taps[tap] + channel);
      }
      for (std::size_t i = 0; i < Pixels; ++i) store(to + targets[i] + channel, sums.of[i]);
    }
  });
}

void add_tap_gradients(const Region& region, std::size_t channels, const float* image,
                       const float* gradient, float* sums) {
  for_each_run<9>(region.taps.size(), [&]<std::size_t Taps>(std::size_t first) {
    for (std::size_t channel = 0; channel < channels; channel += lanes) {
      std::array<const float*, Taps> cells{};
      for (std::size_t i = 0; i < Taps; ++i) cells[i] = image + region.taps[first + i] + channel;
      Registers<Taps> found{};
      for (std::size_t pixel = 0; pixel < region.targets.size(); ++pixel) {
        const Floats incoming = vector_at(gradient + region.targets[pixel] + channel);
        for (std::size_t i = 0; i < Taps; ++i)
          found.of[i] += incoming * vector_at(cells[i] + region.sources[pixel]);
      }
      for (std::size_t i = 0; i < Taps; ++i)
        add_to(sums + region.weights[first + i] + channel, found.of[i]);
    }
  });
}

}  // namespace

Depthwise::Depthwise(const Window& window)
    : channels_(window.channels),
      of_output_(regions_of(window, false)),
      of_image_(regions_of(window, true)) {}

DEEPASSAY_VECTORIZED
void Depthwise::forward(const float* image, const float* kernel, const float* bias,
                        float* output) const {
  for (const Region& region : of_output_) {
    sum_taps(region, channels_, image, kernel, output, [=](std::size_t, std::size_t channel) {
      return bias == nullptr ? Floats{} : vector_at(bias + channel);
    });
  }
}

DEEPASSAY_VECTORIZED
void Depthwise::add_kernel_gradient(const float* image, const float* gradient, float* sums) const {
  for (const Region& region : of_output_)
    add_tap_gradients(region, channels_, image, gradient, sums);
}

DEEPASSAY_VECTORIZED
void Depthwise::image_gradient(const float* kernel, const float* gradient, float* result,
                               bool adds) const {
  for (const Region& region : of_image_) {
    sum_taps(region, channels_, gradient, kernel, result, [=](std::size_t at, std::size_t channel) {
      return adds ? vector_at(result + at + channel) : Floats{};
    });
  }
}

}  // namespace deepassay::engine
