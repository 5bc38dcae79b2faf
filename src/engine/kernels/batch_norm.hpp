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

  /// Writes each channel's mean and biased variance.
  void measure(std::span<const float> x, std::span<float> mean, std::span<float> variance);

  void set(std::span<const float> mean, std::span<const float> scale, std::span<const float> shift);

  /// `shortcut` may be empty, and `y` may be `x`.
  void apply(std::span<const float> x, std::span<const float> shortcut, std::span<float> y) const;

  /// Zeroes the gradient where the result was clamped, and writes each channel's sum of it, and of
  /// its product with x - mean. Without a shortcut, `y` may be empty and is then computed again.
  void sum_gradient(std::span<const float> x, std::span<const float> y, std::span<float> gradient,
                    std::span<float> sums, std::span<float> products);

  /// Writes (gradient - offset - (x - mean) * slope) * scale to `passed`, which may be `gradient`.
  void pass_gradient(std::span<const float> x, std::span<const float> gradient,
                     std::span<const float> offset, std::span<const float> slope,
                     std::span<float> passed);

 private:
  /// Repeats a value for each channel over one period.
  void repeat(std::span<const float> values, std::vector<float>& period) const;
  /// Has `add` add to `first_` and `second_` for each vector of the values, and totals those by
  /// channel.
  template <class Add>
  void total(std::size_t count, const Add& add);

  std::size_t channels_;
  Bounds bounds_;
  /// A period is a whole number of pixels and of vectors, so any number of channels vectorises.
  std::size_t period_;
  std::vector<float> mean_;
  std::vector<float> scale_;
  std::vector<float> shift_;
  std::vector<float> first_;
  std::vector<float> second_;
  std::vector<double> first_totals_;
  std::vector<double> second_totals_;
};

}  // namespace deepassay::engine
