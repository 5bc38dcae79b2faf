#include "methods/generation/images/outline.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace deepassay::generation {
namespace {

/// Keeps, for each pixel, how much more of it is covered than of the one to its left.
class Coverage {
 public:
  Coverage(std::size_t rows, std::size_t columns)
      : rows_(rows), columns_(columns), steps_(rows * (columns + 1)) {}

  void add_line(Vertex from, Vertex to) {
    if (from.imag() == to.imag()) return;
    const double sign = from.imag() < to.imag() ? 1 : -1;
    if (sign < 0) std::swap(from, to);
    const double slope = (to.real() - from.real()) / (to.imag() - from.imag());
    const auto x_at = [&](double y) { return from.real() + (slope * (y - from.imag())); };
    const double bottom = std::min(to.imag(), static_cast<double>(rows_));
    for (double top = std::max(from.imag(), 0.0); top < bottom;) {
      const auto row = static_cast<std::size_t>(top);
      const double end = std::min(bottom, static_cast<double>(row + 1));
      add_in_row(row, std::min(x_at(top), x_at(end)), std::max(x_at(top), x_at(end)),
                 sign * (end - top));
      top = end;
    }
  }

  Bitmap bitmap() const {
    Bitmap made{rows_, columns_, std::vector<std::uint8_t>(rows_ * columns_)};
    for (std::size_t row = 0; row < rows_; ++row) {
      double covered = 0;
      for (std::size_t column = 0; column < columns_; ++column) {
        covered += steps_[(row * (columns_ + 1)) + column];
        // This rounds to the nearest of 255 levels, without the cost of std::round.
        made.pixels[(row * columns_) + column] = static_cast<std::uint8_t>(
            (static_cast<int>(510 * std::min(1.0, std::abs(covered))) + 1) / 2);
      }
    }
    return made;
  }

 private:
  void add_in_row(std::size_t row, double left, double right, double height) {
    const std::span<double> steps = std::span(steps_).subspan(row * (columns_ + 1), columns_ + 1);
    right = std::max(right, left + 1e-9);
    const double density = height / (right - left);
    if (left < 0) steps[0] += density * (std::min(right, 0.0) - left);
    right = std::min(right, static_cast<double>(columns_));
    for (double x = std::max(left, 0.0); x < right;) {
      const auto column = static_cast<std::size_t>(x);
      const double end = std::min(right, static_cast<double>(column + 1));
      const double beyond = ((x + end) / 2) - static_cast<double>(column);
      steps[column] += density * (end - x) * (1 - beyond);
      steps[column + 1] += density * (end - x) * beyond;
      x = end;
    }
  }

  std::size_t rows_;
  std::size_t columns_;
  std::vector<double> steps_;
};

/// Returns how many lines stay within about 0.03 pixels of the curve.
int pieces_of(const Vertex& start, const Segment& segment) {
  if (!segment.is_cubic) return 1;
  const auto size = [](const Vertex& step) {
    return std::abs(step.real()) + std::abs(step.imag());
  };
  const double bend =
      std::max(size(start - (2.0 * segment.first_control) + segment.second_control),
               size(segment.first_control - (2.0 * segment.second_control) + segment.end));
  return 1 + static_cast<int>(std::min(100.0, std::sqrt(20 * bend)));
}

}  // namespace

Vertex Segment::at(const Vertex& start, double time) const {
  const double rest = 1 - time;
  if (!is_cubic) return (rest * start) + (time * end);
  return (rest * rest * rest * start) + (3 * rest * rest * time * first_control) +
         (3 * rest * time * time * second_control) + (time * time * time * end);
}

Bitmap fill(const Drawing& drawing, std::size_t rows, std::size_t columns) {
  Coverage coverage(rows, columns);
  for (const Outline& outline : drawing) {
    Vertex pen = outline.start;
    for (const Segment& segment : outline.segments) {
      const Vertex start = pen;
      const int pieces = pieces_of(start, segment);
      for (int piece = 1; piece <= pieces; ++piece) {
        const Vertex next = segment.at(start, static_cast<double>(piece) / pieces);
        coverage.add_line(pen, next);
        pen = next;
      }
    }
    coverage.add_line(pen, outline.start);
  }
  return coverage.bitmap();
}

double luminosity(const Bitmap& bitmap) {
  return static_cast<double>(
      std::ranges::count_if(bitmap.pixels, [](std::uint8_t ink) { return ink >= 128; }));
}

double orientation(const Bitmap& bitmap) {
  double count = 0;
  double rows = 0;
  double columns = 0;
  double products = 0;
  double squares = 0;
  for (std::size_t row = 0; row < bitmap.rows; ++row) {
    for (std::size_t column = 0; column < bitmap.columns; ++column) {
      if (bitmap.pixels[(row * bitmap.columns) + column] == 0) continue;
      ++count;
      rows += static_cast<double>(row);
      columns += static_cast<double>(column);
      products += static_cast<double>(row * column);
      squares += static_cast<double>(column * column);
    }
  }
  const double spread = (count * squares) - (columns * columns);
  return spread == 0 ? 0 : -100 * ((count * products) - (rows * columns)) / spread;
}

double moves(const Drawing& drawing) {
  double length = 0;
  for (std::size_t i = 1; i < drawing.size(); ++i)
    length += std::abs(drawing[i].start - drawing[i - 1].segments.back().end);
  return length;
}

}  // namespace deepassay::generation
