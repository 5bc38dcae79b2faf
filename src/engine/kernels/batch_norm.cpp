#include "engine/kernels/batch_norm.hpp"

#include <numeric>
#include <utility>

#include "core/platform.hpp"
#include "engine/kernels/vectors.hpp"

namespace deepassay::engine {
namespace {

/// Sums of floats lose precision as they grow, so after this many terms they move to doubles.
constexpr std::size_t terms_per_sum = 64;

/// The processor cannot foresee the strides in which the kernels read, so they ask ahead.
Floats streamed_at(const float* from) {
  constexpr std::size_t ahead = 1536;
  __builtin_prefetch(from + ahead);
  return vector_at(from);
}

struct TwoTerms {
  Floats one;
  Floats other;
};

/// Kernels take this many periods at a time, so that they load a channel's numbers once for all.
constexpr std::size_t periods_at_once = 8;

/// `at_place` gets the place of a vector within the period, and returns the function that is called
/// with the start of each such vector among the values.
template <class AtPlace>
void for_each_in_period(std::size_t count, std::size_t period, const AtPlace& at_place) {
  std::size_t start = 0;
  for (; start + (periods_at_once * period) <= count; start += periods_at_once * period) {
    for (std::size_t i = 0; i < period; i += lanes) {
      const auto visit = at_place(i);
      for (std::size_t k = 0; k < periods_at_once; ++k) visit(start + (k * period) + i);
    }
  }
  for (; start < count; start += lanes) at_place(start % period)(start);
}

}  // namespace

BatchNorm::BatchNorm(std::size_t channels, Bounds bounds)
    : channels_(channels),
      bounds_(bounds),
      period_(std::lcm(channels, lanes)),
      mean_(period_),
      scale_(period_),
      shift_(period_),
      first_(period_),
      second_(period_),
      first_totals_(channels),
      second_totals_(channels) {}

void BatchNorm::repeat(std::span<const float> values, std::vector<float>& period) const {
  for (std::size_t start = 0; start < period_; start += channels_)
    std::ranges::copy(values, &period[start]);
}

template <class AtPlace>
void BatchNorm::total(std::size_t count, const AtPlace& at_place) {
  const std::size_t period = period_;
  float* const first = first_.data();
  float* const second = second_.data();
  for (std::size_t start = 0; start < count;) {
    std::fill_n(first, period, 0.0F);
    std::fill_n(second, period, 0.0F);
    const std::size_t block = periods_at_once * period;
    const std::size_t end = std::min(count, start + (terms_per_sum * block));
    for (; start + block <= end; start += block) {
      for (std::size_t i = 0; i < period; i += lanes) {
        const auto terms = at_place(i);
        TwoTerms sums = terms(start + i);
        for (std::size_t k = 1; k < periods_at_once; ++k) {
          const auto [one, other] = terms(start + (k * period) + i);
          sums = {sums.one + one, sums.other + other};
        }
        add_to(first + i, sums.one);
        add_to(second + i, sums.other);
      }
    }
    for_each_vector(end - start, [&](std::size_t at, const auto& inside) {
      const auto [one, other] = at_place(at % period)(start + at);
      add_to(first + (at % period), inside(one, Floats{}));
      add_to(second + (at % period), inside(other, Floats{}));
    });
    start = end;
    for (std::size_t pixel = 0; pixel < period; pixel += channels_) {
      for (std::size_t channel = 0; channel < channels_; ++channel) {
        first_totals_[channel] += first[pixel + channel];
        second_totals_[channel] += second[pixel + channel];
      }
    }
  }
}

// Squares are summed around an estimate of the mean, so that a large mean cancels no digits.
void BatchNorm::estimate_mean(std::span<const float> x) {
  const std::size_t pixels = x.size() / channels_;
  const std::size_t sampled = std::min<std::size_t>(16, pixels);
  const std::span<float> mean = std::span(first_).first(channels_);
  std::ranges::fill(mean, 0.0F);
  for (std::size_t i = 0; i < sampled; ++i) {
    // The pixels are spread evenly, but for a shift that keeps them from lying in one column.
    const std::size_t pixel = ((i * pixels / sampled) + i) % pixels;
    add_scaled(x.subspan(pixel * channels_, channels_), 1 / static_cast<float>(sampled), mean);
  }
  repeat(mean, mean_);
}

DEEPASSAY_VECTORIZED
void BatchNorm::measure(std::span<const float> x) {
  if (measured_pixels_ == 0) estimate_mean(x);
  measured_pixels_ += x.size() / channels_;
  total(x.size(), [&](std::size_t i) {
    return [x, mean = vector_at(&mean_[i])](std::size_t at) {
      const Floats deviation = vector_at(&x[at]) - mean;
      return TwoTerms{deviation, deviation * deviation};
    };
  });
}

void BatchNorm::take_moments(std::span<float> mean, std::span<float> variance) {
  const double each = 1 / static_cast<double>(std::exchange(measured_pixels_, 0));
  for (std::size_t channel = 0; channel < channels_; ++channel) {
    const double error = std::exchange(first_totals_[channel], 0) * each;
    mean[channel] = mean_[channel] + static_cast<float>(error);
    variance[channel] = static_cast<float>(
        std::max((std::exchange(second_totals_[channel], 0) * each) - (error * error), 0.0));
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
  const Clamp clamp(bounds_);
  for_each_in_period(x.size(), period_, [&](std::size_t i) {
    return [=, mean = vector_at(&mean_[i]), scale = vector_at(&scale_[i]),
            shift = vector_at(&shift_[i])](std::size_t at) {
      Floats result = ((streamed_at(&x[at]) - mean) * scale) + shift;
      if (!shortcut.empty()) result += streamed_at(&shortcut[at]);
      store(&y[at], clamp(result));
    };
  });
}

DEEPASSAY_VECTORIZED
void BatchNorm::sum_gradient(std::span<const float> x, std::span<const float> y,
                             std::span<float> gradient) {
  const Clamp clamp(bounds_);
  total(x.size(), [&](std::size_t i) {
    return [=, mean = vector_at(&mean_[i]), scale = vector_at(&scale_[i]),
            shift = vector_at(&shift_[i])](std::size_t at) {
      const Floats deviation = vector_at(&x[at]) - mean;
      const Floats result = y.empty() ? (deviation * scale) + shift : vector_at(&y[at]);
      const Floats passed = clamp.pass(vector_at(&gradient[at]), result);
      store(&gradient[at], passed);
      return TwoTerms{passed, passed * deviation};
    };
  });
}

void BatchNorm::take_sums(std::span<float> sums, std::span<float> products) {
  for (std::size_t channel = 0; channel < channels_; ++channel) {
    sums[channel] = static_cast<float>(std::exchange(first_totals_[channel], 0));
    products[channel] = static_cast<float>(std::exchange(second_totals_[channel], 0));
  }
}

void BatchNorm::set_gradient(std::span<const float> offset, std::span<const float> slope) {
  repeat(offset, first_);
  repeat(slope, second_);
}

DEEPASSAY_VECTORIZED
void BatchNorm::pass_gradient(std::span<const float> x, std::span<const float> gradient,
                              std::span<float> passed) const {
  for_each_in_period(x.size(), period_, [&](std::size_t i) {
    return [=, mean = vector_at(&mean_[i]), scale = vector_at(&scale_[i]),
            offset = vector_at(&first_[i]), slope = vector_at(&second_[i])](std::size_t at) {
      const Floats deviation = streamed_at(&x[at]) - mean;
      store(&passed[at], (streamed_at(&gradient[at]) - offset - (deviation * slope)) * scale);
    };
  });
}

}  // namespace deepassay::engine
