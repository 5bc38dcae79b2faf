#include "data/preprocess_gradient.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/spectrum.hpp"
#include "stats/describe.hpp"

namespace deepassay {
namespace {

using Kind = PreprocessStep::Kind;
using Values = std::vector<float>;

void back_through_standardizing(const Values& sample, Values& gradient) {
  const std::vector<double> values(sample.begin(), sample.end());
  const auto count = static_cast<double>(values.size());
  const double mean = stats::mean(values);
  const double floor = 1 / std::sqrt(count);
  const double deviation = std::max(stats::population_deviation(values), floor);
  const double shift = std::reduce(gradient.begin(), gradient.end(), 0.0) / count;
  double stretch = 0;
  for (std::size_t i = 0; deviation > floor && i < values.size(); ++i)
    stretch += gradient[i] * (values[i] - mean) / (count * deviation * deviation);
  for (std::size_t i = 0; i < values.size(); ++i)
    gradient[i] =
        static_cast<float>((gradient[i] - shift - (stretch * (values[i] - mean))) / deviation);
}

void back_through_crop(const PreprocessStep& step, const Values& after, Values& before) {
  const auto top = static_cast<std::int64_t>(step.operands[0]);
  const auto left = static_cast<std::int64_t>(step.operands[1]);
  const std::int64_t length = step.to[1] * step.to[2];
  for (std::int64_t row = 0; row < step.to[0]; ++row) {
    std::copy_n(&after[row * length], length,
                &before[(((top + row) * step.from[1]) + left) * step.from[2]]);
  }
}

void back_through_resize(const PreprocessStep& step, const Values& after, Values& before) {
  const auto channels = static_cast<std::size_t>(step.from[2]);
  const auto width = static_cast<std::size_t>(step.from[1]);
  std::size_t at = 0;
  for (const std::vector<Tap>& rows : step.taps[0]) {
    for (const std::vector<Tap>& columns : step.taps[1]) {
      for (const Tap& row : rows) {
        for (const Tap& column : columns) {
          const std::size_t pixel = ((row.index * width) + column.index) * channels;
          for (std::size_t i = 0; i < channels; ++i)
            before[pixel + i] += row.weight * column.weight * after[at + i];
        }
      }
      at += channels;
    }
  }
}

void back_through_mixing(const PreprocessStep& step, const Values& after, Values& before) {
  const auto old_channels = static_cast<std::size_t>(step.from[2]);
  const auto new_channels = static_cast<std::size_t>(step.to[2]);
  for (std::size_t at = 0; at < after.size(); ++at) {
    for (std::size_t i = 0; i < old_channels; ++i) {
      before[(at / new_channels * old_channels) + i] +=
          step.operands[(at % new_channels * (old_channels + 1)) + i] * after[at];
    }
  }
}

void back_through_reordering(const PreprocessStep& step, const Values& after, Values& before) {
  const auto channels = static_cast<std::size_t>(step.from.back());
  for (std::size_t at = 0; at < before.size(); ++at)
    before[at] = after[(at % channels * (before.size() / channels)) + (at / channels)];
}

void back_through(const PreprocessStep& step, const Values& sample, Values& gradient) {
  if (step.kind == Kind::subtract) return;
  if (step.kind == Kind::standardize_sample) {
    back_through_standardizing(sample, gradient);
  } else if (step.to.empty()) {
    preprocess_in_place({&step, 1}, gradient);  // Scaling is its own transpose.
  } else {
    Values before(sample.size());
    if (step.kind == Kind::crop) back_through_crop(step, gradient, before);
    if (step.kind == Kind::resize) back_through_resize(step, gradient, before);
    if (step.kind == Kind::mix_channels) back_through_mixing(step, gradient, before);
    if (step.kind == Kind::channels_first) back_through_reordering(step, gradient, before);
    if (step.kind == Kind::fft_magnitude) fft_magnitudes_gradient(sample, gradient, before);
    gradient = std::move(before);
  }
}

}  // namespace

Values gradient_before_preprocessing(std::span<const PreprocessStep> steps,
                                     std::span<const float> sample,
                                     std::span<const float> gradient) {
  if (steps.empty()) return {gradient.begin(), gradient.end()};
  const Values before(sample.begin(), sample.end());
  Values after = before;
  preprocess(steps.first(1), after);
  Values carried = gradient_before_preprocessing(steps.subspan(1), after, gradient);
  back_through(steps[0], before, carried);
  return carried;
}

}  // namespace deepassay
