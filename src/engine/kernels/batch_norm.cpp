#include "engine/kernels/batch_norm.hpp"

#include <numeric>

#include "core/platform.hpp"
#include "engine/kernels/vectors.hpp"

namespace deepassay::engine {
namespace {

/// Sums of floats lose precision as they grow, so after this many terms they move to doubles.
constexpr std::size_t terms_per_sum = 128;

/// With fewer than eight vectors in a period, each sum would wait for its own last addition.
std::size_t period_for(std::size_t channels) {
  const std::size_t least = std::lcm(channels, lanes);
  return least * (((8 * lanes) + least - 1) / least);
}

/// Calls `visit` with the place of each vector among the values and within its period.
template <class Visit>
void for_each_in_period(std::size_t count, std::size_t period, const Visit& visit) {
  for (std::size_t start = 0; start < count; start += period) {
    const std::size_t length = std::min(period, count - start);
    for (std::size_t i = 0; i < length; i += lanes) visit(start + i, i);
  }
}

}  // namespace

BatchNorm::BatchNorm(std::size_t channels, Bounds bounds)
    : channels_(channels),
      bounds_(bounds),
      period_(period_for(channels)),
      mean_(period_),
      scale_(period_),
      shift_(period_),
      first_(period_),
      second_(period_) {}

void BatchNorm::repeat(std::span<const float> values, std::vector<float>& period) const {
  for (std::size_t start = 0; start < period_; start += channels_)
    std::ranges::copy(values, &period[start]);
}

template <class Add>
void BatchNorm::total(std::size_t count, const Add& add) {
  first_totals_.assign(channels_, 0);
  second_totals_.assign(channels_, 0);
  const std::size_t period = period_;
  float* const first = first_.data();
  float* const second = second_.data();
  for (std::size_t start = 0; start < count;) {
    std::fill_n(first, period, 0.0F);
    std::fill_n(second, period, 0.0F);
    for (std::size_t term = 0; term < terms_per_sum && start < count; ++term, start += period) {
      for_each_vector(std::min(period, count - start), [&](std::size_t i, const auto& inside) {
        const auto [one, other] = add(start + i, i);
        add_to(first + i, inside(one, Floats{}));
        add_to(second + i, inside(other, Floats{}));
      });
    }
    for (std::size_t pixel = 0; pixel < period; pixel += channels_) {
      for (std::size_t channel = 0; channel < channels_; ++channel) {
        first_totals_[channel] += first[pixel + channel];
        second_totals_[channel] += second[pixel + channel];
      }
    }
  }
}

namespace {

struct TwoTerms {
  Floats one;
  Floats other;
};

}  // namespace

DEEPASSAY_VECTORIZED
void BatchNorm::measure(std::span<const float> x, std::span<float> mean,
                        std::span<float> variance) {
  // Squares are summed around an estimate of the mean, so that a large mean cancels no digits. The
  // estimate comes from 16 pixels that are spread over the batch.
  const std::size_t pixels = x.size() / channels_;
  const std::size_t sampled = std::min<std::size_t>(16, pixels);
  std::ranges::fill(mean, 0.0F);
  for (std::size_t i = 0; i < sampled; ++i) {
    add_scaled(
        x.subspan(i * (pixels - 1) / std::max<std::size_t>(1, sampled - 1) * channels_, channels_),
        1 / static_cast<float>(sampled), mean);
  }
  repeat(mean, mean_);
  total(x.size(), [values = x.data(), centre = mean_.data()](std::size_t at, std::size_t i) {
    const Floats deviation = vector_at(values + at) - vector_at(centre + i);
    return TwoTerms{deviation, deviation * deviation};
  });
  const double each = 1 / static_cast<double>(pixels);
  for (std::size_t channel = 0; channel < channels_; ++channel) {
    const double error = first_totals_[channel] * each;
    mean[channel] += static_cast<float>(error);
    variance[channel] =
        static_cast<float>(std::max((second_totals_[channel] * each) - (error * error), 0.0));
  }
}

void BatchNorm::set(std::span<const float> mean, std::span<const float> scale,
                    std::span<const float> shift) {
  repeat(mean, mean_);
  repeat(scale, scale_);
  repeat(shift, shift_);
}

DEEPASSAY_VECTORIZED
void BatchNorm::apply(std::span<const float> x, std::span<const float> shortcut,
                      std::span<float> y) const {
  for_each_in_period(x.size(), period_,
                     [=, mean = mean_.data(), scale = scale_.data(), shift = shift_.data(),
                      bounds = bounds_](std::size_t at, std::size_t i) {
                       Floats result =
                           ((vector_at(&x[at]) - vector_at(mean + i)) * vector_at(scale + i)) +
                           vector_at(shift + i);
                       if (!shortcut.empty()) result += vector_at(&shortcut[at]);
                       store(&y[at], clamped(result, bounds));
                     });
}

DEEPASSAY_VECTORIZED
void BatchNorm::sum_gradient(std::span<const float> x, std::span<const float> y,
                             std::span<float> gradient, std::span<float> sums,
                             std::span<float> products) {
  total(x.size(), [=, mean = mean_.data(), scale = scale_.data(), shift = shift_.data(),
                   bounds = bounds_](std::size_t at, std::size_t i) {
    const Floats deviation = vector_at(&x[at]) - vector_at(mean + i);
    const Floats result =
        y.empty() ? (deviation * vector_at(scale + i)) + vector_at(shift + i) : vector_at(&y[at]);
    const Floats passed = unless_clamped(vector_at(&gradient[at]), result, bounds);
    store(&gradient[at], passed);
    return TwoTerms{passed, passed * deviation};
  });
  for (std::size_t channel = 0; channel < channels_; ++channel) {
    sums[channel] = static_cast<float>(first_totals_[channel]);
    products[channel] = static_cast<float>(second_totals_[channel]);
  }
}

DEEPASSAY_VECTORIZED
void BatchNorm::pass_gradient(std::span<const float> x, std::span<const float> gradient,
                              std::span<const float> offset, std::span<const float> slope,
                              std::span<float> passed) {
  repeat(offset, first_);
  repeat(slope, second_);
  for_each_in_period(
      x.size(), period_,
      [=, mean = mean_.data(), scale = scale_.data(), offsets = first_.data(),
       slopes = second_.data()](std::size_t at, std::size_t i) {
        const Floats deviation = vector_at(&x[at]) - vector_at(mean + i);
        const Floats centred = vector_at(&gradient[at]) - vector_at(offsets + i);
        store(&passed[at], (centred - (deviation * vector_at(slopes + i))) * vector_at(scale + i));
      });
}

}  // namespace deepassay::engine
