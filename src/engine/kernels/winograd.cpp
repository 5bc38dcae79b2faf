#include "engine/kernels/winograd.hpp"

#include "core/platform.hpp"
#include "engine/kernels/vectors.hpp"

namespace deepassay::engine::winograd {
namespace {

// The polynomials are evaluated at 0, a, -a, b, -b and infinity. These points round less than the
// paper's 1 and 2, as their powers stay nearer to 1, and those powers are exact in a float.
constexpr float a = 0.625F;
constexpr float b = 1.5F;
constexpr float a2 = a * a;
constexpr float b2 = b * b;
constexpr float sum = a2 + b2;
constexpr float product = a2 * b2;
constexpr float at_zero = 1 / product;
constexpr float at_a = 1 / (2 * a2 * (a2 - b2));
constexpr float at_b = 1 / (2 * b2 * (b2 - a2));

template <std::size_t Count>
struct Line {
  Floats of[Count];  // NOLINT(modernize-avoid-c-arrays): templates drop vector_size.
};

/// The sums and differences of the values at each pair of opposite points.
struct Pairs {
  Floats even_a;
  Floats odd_a;
  Floats even_b;
  Floats odd_b;

  explicit Pairs(const Line<6>& line)
      : even_a(line.of[1] + line.of[2]),
        odd_a(line.of[1] - line.of[2]),
        even_b(line.of[3] + line.of[4]),
        odd_b(line.of[3] - line.of[4]) {}
};

Line<6> from_pairs(const Floats& first, const Floats& even_a, const Floats& odd_a,
                   const Floats& even_b, const Floats& odd_b, const Floats& last) {
  return {{first, even_a + (odd_a * a), even_a - (odd_a * a), even_b + (odd_b * b),
           even_b - (odd_b * b), last}};
}

constexpr auto input_line = [](const Line<6>& line) {
  const auto& d = line.of;
  return from_pairs(d[4] + (d[0] * product) - (d[2] * sum), d[4] - (d[2] * b2), d[3] - (d[1] * b2),
                    d[4] - (d[2] * a2), d[3] - (d[1] * a2), d[5] + (d[1] * product) - (d[3] * sum));
};

constexpr auto input_gradient_line = [](const Line<6>& line) {
  const auto [even_a, odd_a, even_b, odd_b] = Pairs(line);
  const Floats& first = line.of[0];
  const Floats& last = line.of[5];
  return Line<6>{{first * product, (last * product) - (odd_a * (a * b2)) - (odd_b * (b * a2)),
                  (first * -sum) - (even_a * b2) - (even_b * a2),
                  (odd_a * a) + (odd_b * b) - (last * sum), first + even_a + even_b, last}};
};

constexpr auto output_line = [](const Line<6>& line) {
  const auto [even_a, odd_a, even_b, odd_b] = Pairs(line);
  return Line<4>{{line.of[0] + even_a + even_b, (odd_a * a) + (odd_b * b),
                  (even_a * a2) + (even_b * b2),
                  line.of[5] + (odd_a * (a * a2)) + (odd_b * (b * b2))}};
};

constexpr auto output_gradient_line = [](const Line<4>& line) {
  const auto& y = line.of;
  return from_pairs(y[0], y[0] + (y[2] * a2), y[1] + (y[3] * a2), y[0] + (y[2] * b2),
                    y[1] + (y[3] * b2), y[3]);
};

constexpr auto kernel_line = [](const Line<3>& line) {
  const auto& g = line.of;
  return from_pairs(g[0] * at_zero, (g[0] + (g[2] * a2)) * at_a, g[1] * at_a,
                    (g[0] + (g[2] * b2)) * at_b, g[1] * at_b, g[2]);
};

constexpr auto kernel_gradient_line = [](const Line<6>& line) {
  const auto [even_a, odd_a, even_b, odd_b] = Pairs(line);
  return Line<3>{{(line.of[0] * at_zero) + (even_a * at_a) + (even_b * at_b),
                  (odd_a * (a * at_a)) + (odd_b * (b * at_b)),
                  line.of[5] + (even_a * (a2 * at_a)) + (even_b * (b2 * at_b))}};
};

/// A square of vectors in memory.
template <class Float>
struct Square {
  Float* first;
  std::size_t row_step;
  std::size_t column_step;
};

/// Applies a transform of lines to a square's rows and then to its columns. `write` gets each
/// result with its place.
template <std::size_t In, std::size_t Out, class Transform, class Write>
void transform_square(Square<const float> from, const Transform& transform, Square<float> to,
                      const Write& write) {
  Line<Out> rows[In];  // NOLINT(modernize-avoid-c-arrays): std::array would zero or copy them.
#pragma GCC unroll 1
  for (std::size_t row = 0; row < In; ++row, from.first += from.row_step) {
    Line<In> line;
    for (std::size_t i = 0; i < In; ++i)
      line.of[i] = vector_at(from.first + (i * from.column_step));
    const Line<Out> result = transform(line);
    for (std::size_t i = 0; i < Out; ++i) rows[row].of[i] = result.of[i];
  }
#pragma GCC unroll 1
  for (std::size_t column = 0; column < Out; ++column, to.first += to.column_step) {
    Line<In> line;
    for (std::size_t i = 0; i < In; ++i) line.of[i] = rows[i].of[column];
    const Line<Out> result = transform(line);
    for (std::size_t i = 0; i < Out; ++i) write(to.first + (i * to.row_step), result.of[i]);
  }
}

template <std::size_t Side, class Transform>
void to_planes(const float* images, Tiles tiles, const Transform& transform, Planes to) {
  for (const std::size_t start : tiles.starts) {
    for (std::size_t channel = 0; channel < to.channels; channel += lanes, to.values += lanes) {
      transform_square<Side, 6>({images + start + channel, tiles.row_step, to.channels}, transform,
                                {to.values, 6 * to.step, to.step},
                                [](float* place, const Floats& value) { store(place, value); });
    }
  }
}

/// `write` also gets the channel.
template <std::size_t Side, class Transform, class Write>
void from_planes(Planes from, const Transform& transform, Tiles tiles, Square<float> images,
                 const Write& write) {
  for (const std::size_t start : tiles.starts) {
    for (std::size_t channel = 0; channel < from.channels; channel += lanes, from.values += lanes) {
      transform_square<6, Side>(
          {from.values, 6 * from.step, from.step}, transform,
          {images.first + start + channel, images.row_step, images.column_step},
          [&](float* place, const Floats& value) { write(place, value, channel); });
    }
  }
}

constexpr auto adding = [](float* place, const Floats& value, std::size_t /*channel*/) {
  add_to(place, value);
};

constexpr std::size_t origin = 0;

bool is_blank(const float* values, std::size_t count) {
  for (std::size_t i = 0; i < count; i += lanes) {
    if (sum_of_lanes(vector_at(values + i) == 0 ? Floats{} : filled(1)) > 0) return false;
  }
  return true;
}

}  // namespace

DEEPASSAY_VECTORIZED
void transform_inputs(const float* images, const Tiles& tiles, const Planes& to) {
  to_planes<6>(images, tiles, input_line, to);
}

DEEPASSAY_VECTORIZED
void add_input_gradients(const Planes& from, const Tiles& tiles, float* images) {
  from_planes<6>(from, input_gradient_line, tiles, {images, tiles.row_step, from.channels}, adding);
}

DEEPASSAY_VECTORIZED
void restore_outputs(const Planes& from, const float* bias, const Tiles& tiles, float* images) {
  from_planes<4>(from, output_line, tiles, {images, tiles.row_step, from.channels},
                 [bias](float* place, const Floats& value, std::size_t channel) {
                   store(place, bias == nullptr ? value : value + vector_at(bias + channel));
                 });
}

DEEPASSAY_VECTORIZED
void transform_output_gradients(const float* images, const Tiles& tiles, const Planes& to) {
  to_planes<4>(images, tiles, output_gradient_line, to);
}

DEEPASSAY_VECTORIZED
void restore_blank_windows(const float* image, std::size_t channels, std::size_t rows,
                           std::size_t columns, const float* bias, std::span<float> output) {
  const std::size_t filters = output.size() / (rows * columns);
  const auto are_blank = [&](std::size_t row, std::size_t column, std::size_t pixels) {
    return is_blank(image + (((row * (columns + 2)) + column) * channels), pixels * channels);
  };
  const auto restore = [&](std::size_t row, std::size_t column) {
    if (!are_blank(row, column, 3) || !are_blank(row + 1, column, 3) ||
        !are_blank(row + 2, column, 3))
      return;
    float* const pixel = &output[((row * columns) + column) * filters];
    for (std::size_t i = 0; i < filters; i += lanes)
      store(pixel + i, bias == nullptr ? Floats{} : vector_at(bias + i));
  };
  // The windows of 3 x 3 outputs share one pixel, which nearly always rules them all out.
  for (std::size_t top = 0; top < rows; top += 3) {
    for (std::size_t left = 0; left < columns; left += 3) {
      if (!are_blank(top + 2, left + 2, 1)) continue;
      for (std::size_t row = top; row < std::min(rows, top + 3); ++row) {
        for (std::size_t column = left; column < std::min(columns, left + 3); ++column)
          restore(row, column);
      }
    }
  }
}

DEEPASSAY_VECTORIZED
void transform_kernel(const float* kernel, const Planes& to) {
  to_planes<3>(kernel, {{&origin, 1}, 3 * to.channels}, kernel_line, to);
}

DEEPASSAY_VECTORIZED
void add_kernel_gradient(const Planes& from, float* kernel) {
  from_planes<3>(from, kernel_gradient_line, {{&origin, 1}},
                 {kernel, 3 * from.channels, from.channels}, adding);
}

}  // namespace deepassay::engine::winograd
