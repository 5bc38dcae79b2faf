#pragma once

#include <complex>
#include <cstdint>
#include <vector>

// Shapes as closed outlines. x is the column and y the row, and pixel (r, c) covers the square
// from (c, r) to (c + 1, r + 1).
namespace deepassay::generation {

using Vertex = std::complex<double>;

/// A cubic Bézier curve or a line, which starts at the end of the segment before it.
struct Segment {
  Vertex end;
  bool is_cubic = false;
  Vertex first_control;
  Vertex second_control;

  Vertex at(const Vertex& start, double time) const;
};

/// Filling closes an outline, so its last segment need not end at its start.
struct Outline {
  Vertex start;
  std::vector<Segment> segments;
};

using Drawing = std::vector<Outline>;

struct Bitmap {
  std::size_t rows = 0;
  std::size_t columns = 0;
  /// The pixels are stored row by row, and 255 means ink.
  std::vector<std::uint8_t> pixels;
};

/// Finds the contours at half of full ink, fitted with cubics. They start at their lowest point,
/// and the lowest comes first. Holes wind the other way, and specks of up to 2 pixels are left out.
Drawing trace(const Bitmap& bitmap);

/// Fills by non-zero winding. Each pixel gets the fraction of its area that is covered.
Bitmap fill(const Drawing& drawing, std::size_t rows, std::size_t columns);

// These functions compute DeepHyperion's features, before truncation to whole numbers.

/// Counts the pixels with more than half of full ink.
double luminosity(const Bitmap& bitmap);
/// Returns -100 times the slope of row regressed on column, over the pixels with any ink.
double orientation(const Bitmap& bitmap);
/// Returns how far a pen travels between the outlines.
double moves(const Drawing& drawing);

}  // namespace deepassay::generation
