#include "data/preprocess.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/platform.hpp"
#include "data/spectrum.hpp"

namespace deepassay {
namespace {

using Kind = PreprocessStep::Kind;
using SourceValues = std::span<const float>;
using Target = std::span<float>;

template <class Operation>
void apply(Operation operation, SourceValues operands, Target sample) {
  if (operands.size() == 1) {
    const float operand = operands[0];
    for (float& value : sample) value = operation(value, operand);
  } else {
    for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = operation(sample[i], operands[i]);
  }
}

/// Matches TensorFlow's per_image_standardization, whose floor keeps a blank image finite.
void standardize(Target sample) {
  const auto count = static_cast<double>(sample.size());
  double sum = 0;
  for (const float value : sample) sum += value;
  const double mean = sum / count;
  double squares = 0;
  for (const float value : sample) squares += (value - mean) * (value - mean);
  const double deviation = std::max(std::sqrt(squares / count), 1 / std::sqrt(count));
  for (float& value : sample) value = static_cast<float>((value - mean) / deviation);
}

void crop(const PreprocessStep& step, SourceValues image, Target cropped) {
  const auto top = static_cast<std::int64_t>(step.operands[0]);
  const auto left = static_cast<std::int64_t>(step.operands[1]);
  const std::int64_t length = step.to[1] * step.to[2];
  for (std::int64_t row = 0; row < step.to[0]; ++row) {
    std::copy_n(&image[(((top + row) * step.from[1]) + left) * step.from[2]], length,
                &cropped[row * length]);
  }
}

void add_scaled(SourceValues from, float weight, Target to) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += weight * from[i];
}

void resize(const PreprocessStep& step, SourceValues image, Target resized) {
  const auto channels = static_cast<std::size_t>(step.from[2]);
  std::vector<float> line(step.from[1] * channels);
  for (const std::vector<Tap>& rows : step.taps[0]) {
    std::ranges::fill(line, 0.0F);
    for (const Tap& row : rows)
      add_scaled(image.subspan(row.index * line.size()), row.weight, line);
    for (const std::vector<Tap>& columns : step.taps[1]) {
      for (const Tap& column : columns)
        add_scaled(SourceValues(line).subspan(column.index * channels), column.weight,
                   resized.first(channels));
      resized = resized.subspan(channels);
    }
  }
}

void mix_channels(const PreprocessStep& step, SourceValues image, Target mixed) {
  const auto old_channels = static_cast<std::size_t>(step.from[2]);
  const auto new_channels = static_cast<std::size_t>(step.to[2]);
  for (std::size_t pixel = 0; pixel < mixed.size() / new_channels; ++pixel) {
    for (std::size_t channel = 0; channel < new_channels; ++channel) {
      const SourceValues weights =
          SourceValues(step.operands).subspan(channel * (old_channels + 1));
      float value = weights[old_channels];
      for (std::size_t i = 0; i < old_channels; ++i)
        value += weights[i] * image[(pixel * old_channels) + i];
      mixed[(pixel * new_channels) + channel] = value;
    }
  }
}

void put_channels_first(const PreprocessStep& step, SourceValues image, Target planes) {
  const auto channels = static_cast<std::size_t>(step.from.back());
  const std::size_t pixels = image.size() / channels;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    for (std::size_t pixel = 0; pixel < pixels; ++pixel)
      planes[(channel * pixels) + pixel] = image[(pixel * channels) + channel];
  }
}

}  // namespace

PreprocessStep PreprocessStep::resizing(const Shape& image, const Shape& size,
                                        ResizeMethod method) {
  return {Kind::resize,
          {static_cast<float>(method)},
          image,
          {size[0], size[1], image[2]},
          {resize_taps(image[0], size[0], method), resize_taps(image[1], size[1], method)}};
}

PreprocessStep PreprocessStep::recoloring(const Shape& image, std::string_view space) {
  // A Mix holds weights of red, green and blue, and an offset. Luma and chroma follow ITU-R BT.601.
  using Mix = std::array<float, 4>;
  const Mix luma{0.299F, 0.587F, 0.114F, 0};
  std::vector<Mix> mixes{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}};
  const auto chroma = [&](const Mix& primary, float scale) {
    Mix mix{0, 0, 0, 128};
    for (std::size_t i = 0; i < 3; ++i) mix.at(i) = scale * (primary.at(i) - luma.at(i));
    return mix;
  };
  if (space == "gray") mixes = {luma};
  if (space == "bgr") std::ranges::reverse(mixes);
  if (space == "yuv") mixes = {luma, chroma(mixes[2], 0.492F), chroma(mixes[0], 0.877F)};
  PreprocessStep step{Kind::mix_channels, {}, image, {image[0], image[1], std::ssize(mixes)}};
  for (const auto& [red, green, blue, offset] : mixes) {
    if (image[2] == 1)
      step.operands.insert(step.operands.end(), {std::round(red + green + blue), offset});
    if (image[2] == 3) step.operands.insert(step.operands.end(), {red, green, blue, offset});
  }
  return step;
}

DEEPASSAY_VECTORIZED
void preprocess_in_place(std::span<const PreprocessStep> steps, std::span<float> sample) {
  for (const PreprocessStep& step : steps) {
    if (step.kind == Kind::divide) apply(std::divides<>(), step.operands, sample);
    if (step.kind == Kind::multiply) apply(std::multiplies<>(), step.operands, sample);
    if (step.kind == Kind::subtract) apply(std::minus<>(), step.operands, sample);
    if (step.kind == Kind::standardize_sample) standardize(sample);
  }
}

void preprocess(std::span<const PreprocessStep> steps, std::vector<float>& sample) {
  thread_local std::vector<float> next;
  for (const PreprocessStep& step : steps) {
    if (step.to.empty()) {
      preprocess_in_place({&step, 1}, sample);
      continue;
    }
    next.assign(element_count(step.to), 0);
    if (step.kind == Kind::crop) crop(step, sample, next);
    if (step.kind == Kind::resize) resize(step, sample, next);
    if (step.kind == Kind::mix_channels) mix_channels(step, sample, next);
    if (step.kind == Kind::channels_first) put_channels_first(step, sample, next);
    if (step.kind == Kind::fft_magnitude) fft_magnitudes(sample, next);
    sample.swap(next);
  }
}

}  // namespace deepassay
