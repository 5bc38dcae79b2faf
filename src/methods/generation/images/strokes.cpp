#include "methods/generation/images/strokes.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace deepassay::generation {

double slant(const Bitmap& bitmap) {
  double ink = 0;
  double rows = 0;
  double columns = 0;
  double products = 0;
  double squares = 0;
  for (std::size_t row = 0; row < bitmap.rows; ++row) {
    for (std::size_t column = 0; column < bitmap.columns; ++column) {
      const double weight = bitmap.pixels[(row * bitmap.columns) + column];
      ink += weight;
      rows += weight * static_cast<double>(row);
      columns += weight * static_cast<double>(column);
      products += weight * static_cast<double>(row * column);
      squares += weight * static_cast<double>(row * row);
    }
  }
  return std::atan2((rows * columns) - (ink * products), (ink * squares) - (rows * rows)) * 180 /
         std::numbers::pi;
}

double stroke_weight(const Bitmap& bitmap) {
  // The indices are one too large, so that the paper round the image counts on all four sides.
  const auto at = [&](std::size_t row, std::size_t column) -> double {
    const bool is_inside = row - 1 < bitmap.rows && column - 1 < bitmap.columns;
    return is_inside ? bitmap.pixels[((row - 1) * bitmap.columns) + column - 1] : 0;
  };
  double area = 0;
  double edges = 0;
  for (std::size_t row = 0; row <= bitmap.rows; ++row) {
    for (std::size_t column = 0; column <= bitmap.columns; ++column) {
      const double falling = at(row + 1, column + 1) - at(row, column);
      const double rising = at(row, column + 1) - at(row + 1, column);
      area += at(row, column);
      edges += std::sqrt(((falling * falling) + (rising * rising)) / 2);
    }
  }
  return edges > 0 ? 2 * area / edges : 0;
}

Vertex ink_extent(const Bitmap& bitmap) {
  std::size_t left = bitmap.columns;
  std::size_t right = 0;
  std::size_t top = bitmap.rows;
  std::size_t bottom = 0;
  for (std::size_t i = 0; i < bitmap.pixels.size(); ++i) {
    if (bitmap.pixels[i] < 128) continue;
    left = std::min(left, i % bitmap.columns);
    right = std::max(right, (i % bitmap.columns) + 1);
    top = std::min(top, i / bitmap.columns);
    bottom = (i / bitmap.columns) + 1;
  }
  if (bottom == 0) return {};
  return {static_cast<double>(right - left), static_cast<double>(bottom - top)};
}

}  // namespace deepassay::generation
