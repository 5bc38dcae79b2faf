#pragma once

#include <span>
#include <vector>

#include "engine/kernels/elementwise.hpp"

namespace deepassay::engine {

/// Batch normalisation of channels-last values, fused with a shortcut and a ReLU: the result is
/// (x - mean) * scale + shift + shortcut, within the bounds. Arrays of values need `slack`.
class BatchNorm {
 public:
  BatchNorm(std::size_t channels, Bounds bounds);

  /// Measures a batch, or the next part of one.
  void measure(std::span<const float> x);
  /// Writes each channel's mean and biased variance over the measured batch, and forgets it.
  void take_moments(std::span<float> mean, std::span<float> variance);

  void set(std::span<const float> mean, std::span<const float> scale, std::span<const float> shift);

  /// `shortcut` may be empty, and `y` may be `x`.
  void apply(std::span<const float> x, std::span<const float> shortcut, std::span<float> y) const;

  /// Zeroes the gradient where the result was clamped, and adds to each channel's sum of it, and of
  /// its product with x - mean. Without a shortcut, `y` may be empty and is then computed again.
  void sum_gradient(std::span<const float> x, std::span<const float> y, std::span<float> gradient);
  /// Writes those sums, and sets them back to 0.
  void take_sums(std::span<float> sums, std::span<float> products);

  void set_gradient(std::span<const float> offset, std::span<const float> slope);
  /// Writes (gradient - offset - (x - mean) * slope) * scale to `passed`, which may be `gradient`.
  void pass_gradient(std::span<const float> x, std::span<const float> gradient,
                     std::span<float> passed) const;

 private:
  /// Repeats a value for each channel over one period.
  void repeat(std::span<const float> values, std::vector<float>& period) const;
  void estimate_mean(std::span<const float> x);
  /// Adds two terms for each vector of the values to their channels' totals.
  template <class AtPlace>
  void total(std::size_t count, const AtPlace& at_place);

  std::size_t channels_;
  Bounds bounds_;
  /// A period is a whole number of pixels and of vectors, so any number of channels vectorises.
  std::size_t period_;
  std::size_t measured_pixels_ = 0;
  std::vector<float> mean_;
  std::vector<float> scale_;
  std::vector<float> shift_;
  /// These hold sums while those are taken, and otherwise the gradient's offset and slope.
  std::vector<float> first_;
  std::vector<float> second_;
  std::vector<double> first_totals_;
  std::vector<double> second_totals_;
};

}  // namespace deepassay::engine
