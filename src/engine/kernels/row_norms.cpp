#include "engine/kernels/row_norms.hpp"

#include "core/platform.hpp"
#include "engine/kernels/vectors.hpp"

namespace deepassay::engine {
namespace {

/// Returns the sum of `term` over a row's vectors.
template <class Term>
float row_sum(std::size_t width, const Term& term) {
  Floats sum{};
  for_each_vector(width,
                  [&](std::size_t i, const auto& inside) { sum += inside(term(i), Floats{}); });
  return sum_of_lanes(sum);
}

/// Sets a row's vectors to `value`, and leaves the next row as it is.
template <class Value>
void set_row(float* row, std::size_t width, const Value& value) {
  for_each_vector(width, [&](std::size_t i, const auto& inside) {
    store(row + i, inside(value(i), vector_at(row + i)));
  });
}

}  // namespace

// Each step has a loop of its own over the rows, so that the processor overlaps several of them.
DEEPASSAY_VECTORIZED
void LayerNorm::forward(std::span<const float> x, std::span<float> y,
                        std::span<float> moments) const {
  const std::size_t width = gamma.size();
  const float each = 1 / static_cast<float>(width);
  for (std::size_t row = 0; row < x.size() / width; ++row) {
    moments[2 * row] =
        each * row_sum(width, [&](std::size_t i) { return vector_at(&x[(row * width) + i]); });
  }
  for (std::size_t row = 0; row < x.size() / width; ++row) {
    const float squares = row_sum(width, [&](std::size_t i) {
      const Floats deviation = vector_at(&x[(row * width) + i]) - moments[2 * row];
      return deviation * deviation;
    });
    moments[(2 * row) + 1] = 1 / std::sqrt((each * squares) + epsilon);
  }
  for (std::size_t row = 0; row < x.size() / width; ++row) {
    set_row(&y[row * width], width,
            [values = &x[row * width], mean = moments[2 * row], inverse = moments[(2 * row) + 1],
             scale = gamma.data(), shift = beta.data()](std::size_t i) {
              return ((vector_at(values + i) - mean) * inverse * vector_at(scale + i)) +
                     vector_at(shift + i);
            });
  }
}

DEEPASSAY_VECTORIZED
void LayerNorm::backward(std::span<const float> x, std::span<const float> moments,
                         std::span<float> gradient, std::span<float> gamma_gradient,
                         std::span<float> beta_gradient) const {
  const std::size_t width = gamma.size();
  const float each = 1 / static_cast<float>(width);
  const float* const scale = gamma.data();
  for (std::size_t row = 0; row < x.size() / width; ++row) {
    float* const incoming = &gradient[row * width];
    const float inverse = moments[(2 * row) + 1];
    const auto normal = [values = &x[row * width], mean = moments[2 * row], inverse](
                            std::size_t i) { return (vector_at(values + i) - mean) * inverse; };
    Floats sum{};
    Floats product{};
    for_each_vector(width, [&](std::size_t i, const auto& inside) {
      const Floats plain = inside(vector_at(incoming + i), Floats{});
      const Floats weighted = inside(plain * normal(i), Floats{});
      add_to(&beta_gradient[i], plain);
      add_to(&gamma_gradient[i], weighted);
      sum += plain * vector_at(scale + i);
      product += weighted * vector_at(scale + i);
    });
    const float offset = each * sum_of_lanes(sum);
    const float slope = each * sum_of_lanes(product);
    set_row(incoming, width, [&](std::size_t i) {
      return ((vector_at(incoming + i) * vector_at(scale + i)) - offset - (normal(i) * slope)) *
             inverse;
    });
  }
}

DEEPASSAY_VECTORIZED
void softmax_rows(std::span<float> scores, std::size_t width, float scale, bool is_causal) {
  const std::size_t rows = scores.size() / width;
  const auto used = [&](std::size_t row) { return is_causal ? std::min(width, row + 1) : width; };
  for (std::size_t row = 0; row < rows; ++row) {
    float* const values = &scores[row * width];
    Floats most = filled(-HUGE_VALF);
    for_each_vector(used(row), [&](std::size_t i, const auto& inside) {
      const Floats next = inside(vector_at(values + i), most);
      most = next > most ? next : most;
    });
    set_row(values, width, [=, largest = largest_lane(most)](std::size_t i) {
      return (vector_at(values + i) - largest) * scale;
    });
  }
  // Subnormal probabilities would slow every later product, and e^-60 is far below rounding.
  set_row(scores.data(), scores.size(), [&](std::size_t i) {
    const Floats below = vector_at(&scores[i]);
    return below < -60.0F ? Floats{} : exp_of(below);
  });
  for (std::size_t row = 0; row < rows; ++row) {
    float* const values = &scores[row * width];
    if (is_causal) std::fill(values + used(row), values + width, 0.0F);
    const float factor = 1 / row_sum(width, [&](std::size_t i) { return vector_at(values + i); });
    set_row(values, width, [&](std::size_t i) { return vector_at(values + i) * factor; });
  }
}

DEEPASSAY_VECTORIZED
void softmax_rows_gradient(std::span<const float> result, std::size_t width, float scale,
                           std::span<float> gradient) {
  for (std::size_t start = 0; start < result.size(); start += width) {
    const float* const shares = &result[start];
    float* const values = &gradient[start];
    const float mean = row_sum(
        width, [&](std::size_t i) { return vector_at(shares + i) * vector_at(values + i); });
    set_row(values, width, [&](std::size_t i) {
      return (vector_at(values + i) - mean) * vector_at(shares + i) * scale;
    });
  }
}

}  // namespace deepassay::engine
