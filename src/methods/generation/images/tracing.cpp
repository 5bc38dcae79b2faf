// Contours are found by marching squares and fitted by Schneider's method (Graphics Gems, 1990).
#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "methods/generation/images/outline.hpp"

namespace deepassay::generation {
namespace {

using Polygon = std::vector<Vertex>;
/// A pixel is given by its row and column.
using Pixel = std::array<int, 2>;
/// A contour passes between two neighbouring pixels. The inked one comes first.
using Crossing = std::array<Pixel, 2>;

/// Contours run at half of full ink, between two grey levels, so that no pixel lies on one.
constexpr double level = 127.5;

double ink_at(const Bitmap& bitmap, const Pixel& pixel) {
  const auto [row, column] = pixel;
  if (row < 0 || column < 0 || std::cmp_greater_equal(row, bitmap.rows) ||
      std::cmp_greater_equal(column, bitmap.columns))
    return 0;
  return bitmap.pixels[(row * bitmap.columns) + column];
}

/// Links the crossings of the square whose corners are the centres of four pixels.
void link_square(const Bitmap& bitmap, int row, int column, std::map<Crossing, Crossing>& next) {
  const std::array corners{Pixel{row, column}, Pixel{row, column + 1}, Pixel{row + 1, column + 1},
                           Pixel{row + 1, column}};
  const auto corner = [&](int index) { return corners[(index + 4) % 4]; };
  const auto is_inked = [&](int index) { return ink_at(bitmap, corner(index)) > level; };
  double sum = 0;
  for (const Pixel& pixel : corners) sum += ink_at(bitmap, pixel);
  // Where opposite corners are inked, the centre decides whether they are joined.
  const int turn = sum > 4 * level ? 1 : -1;
  for (int side = 0; side < 4; ++side) {
    if (!is_inked(side) || is_inked(side + 1)) continue;
    int exit = side + turn;
    while (is_inked(exit) || !is_inked(exit + 1)) exit += turn;
    next[{corner(side), corner(side + 1)}] = {corner(exit + 1), corner(exit)};
  }
}

Vertex place_of(const Bitmap& bitmap, const Crossing& crossing) {
  const auto centre = [](const Pixel& pixel) { return Vertex(pixel[1] + 0.5, pixel[0] + 0.5); };
  const double inner = ink_at(bitmap, crossing[0]);
  const double fraction = (inner - level) / (inner - ink_at(bitmap, crossing[1]));
  return centre(crossing[0]) + (fraction * (centre(crossing[1]) - centre(crossing[0])));
}

double area_of(const Polygon& polygon) {
  double twice = 0;
  for (std::size_t i = 0; i < polygon.size(); ++i)
    twice += (std::conj(polygon[i]) * polygon[(i + 1) % polygon.size()]).imag();
  return std::abs(twice) / 2;
}

std::vector<Polygon> contours_of(const Bitmap& bitmap) {
  std::map<Crossing, Crossing> next;
  for (int row = -1; std::cmp_less(row, bitmap.rows); ++row) {
    for (int column = -1; std::cmp_less(column, bitmap.columns); ++column)
      link_square(bitmap, row, column, next);
  }
  std::vector<Polygon> contours;
  while (!next.empty()) {
    Polygon polygon;
    for (auto link = next.begin(); link != next.end();) {
      polygon.push_back(place_of(bitmap, link->first));
      const Crossing following = link->second;
      next.erase(link);
      link = next.find(following);
    }
    std::ranges::rotate(polygon, std::ranges::max_element(polygon, {}, [](const Vertex& vertex) {
                          return vertex.imag();
                        }));
    if (area_of(polygon) > 2) contours.push_back(std::move(polygon));
  }
  std::ranges::stable_sort(contours, std::greater<>(),
                           [](const Polygon& polygon) { return polygon[0].imag(); });
  return contours;
}

double dot(const Vertex& left, const Vertex& right) {
  return (left.real() * right.real()) + (left.imag() * right.imag());
}

class CurveFitter {
 public:
  CurveFitter(Polygon polygon, double tolerance)
      : points_(std::move(polygon)), tolerance_(tolerance) {
    points_.push_back(points_[0]);
  }

  Outline outline() const {
    Outline made{points_[0]};
    const auto farthest = std::ranges::max_element(
        points_, {}, [&](const Vertex& point) { return std::abs(point - points_[0]); });
    const auto middle = static_cast<std::size_t>(farthest - points_.begin());
    fit(0, middle, made);
    fit(middle, points_.size() - 1, made);
    return made;
  }

 private:
  Vertex tangent(std::size_t index) const {
    const std::size_t count = points_.size() - 1;
    const Vertex step = points_[(index + 1) % count] - points_[(index + count - 1) % count];
    return step / std::max(std::abs(step), 1e-9);
  }

  /// Returns the least-squares cubic with the contour's tangents at both ends.
  Segment cubic_through(std::size_t first, std::span<const double> times) const {
    const std::size_t last = first + times.size() - 1;
    const Vertex out = tangent(first);
    const Vertex back = -tangent(last);
    const Segment flat{points_[last], true, points_[first], points_[last]};
    std::array<double, 3> matrix{};
    std::array<double, 2> wanted{};
    for (std::size_t i = 0; i < times.size(); ++i) {
      const double time = times[i];
      const Vertex along_out = 3 * time * (1 - time) * (1 - time) * out;
      const Vertex along_back = 3 * time * time * (1 - time) * back;
      const Vertex missing = points_[first + i] - flat.at(points_[first], time);
      matrix = {matrix[0] + dot(along_out, along_out), matrix[1] + dot(along_out, along_back),
                matrix[2] + dot(along_back, along_back)};
      wanted = {wanted[0] + dot(along_out, missing), wanted[1] + dot(along_back, missing)};
    }
    const double determinant = std::max(1e-12, (matrix[0] * matrix[2]) - (matrix[1] * matrix[1]));
    std::array reach{((wanted[0] * matrix[2]) - (wanted[1] * matrix[1])) / determinant,
                     ((wanted[1] * matrix[0]) - (wanted[0] * matrix[1])) / determinant};
    const double chord = std::abs(points_[last] - points_[first]);
    if (std::ranges::min(reach) < 1e-3 * chord || std::ranges::max(reach) > 3 * chord)
      reach.fill(chord / 3);
    return {points_[last], true, points_[first] + (reach[0] * out),
            points_[last] + (reach[1] * back)};
  }

  void fit(std::size_t first, std::size_t last, Outline& made) const {
    std::vector<double> times{0};
    for (std::size_t i = first; i < last; ++i)
      times.push_back(times.back() + std::abs(points_[i + 1] - points_[i]));
    const double length = std::max(times.back(), 1e-9);
    for (double& time : times) time /= length;
    std::size_t worst = first;
    for (int round = 0; round < 8; ++round) {
      const Segment cubic = cubic_through(first, times);
      double largest = 0;
      for (std::size_t i = 1; i + 1 < times.size(); ++i) {
        const Vertex error = cubic.at(points_[first], times[i]) - points_[first + i];
        if (std::abs(error) > largest) worst = first + i;
        largest = std::max(largest, std::abs(error));
        const Vertex speed =
            (cubic.at(points_[first], times[i] + 1e-4) - cubic.at(points_[first], times[i])) / 1e-4;
        times[i] = std::clamp(times[i] - (dot(error, speed) / std::max(dot(speed, speed), 1e-9)),
                              0.0, 1.0);
      }
      if (largest > tolerance_) continue;
      made.segments.push_back(cubic);
      return;
    }
    fit(first, worst, made);
    fit(worst, last, made);
  }

  Polygon points_;
  double tolerance_;
};

}  // namespace

Drawing trace(const Bitmap& bitmap) {
  // This tolerance gives about as many segments as potrace, so edits have about the same effect.
  const double tolerance = 0.45 * static_cast<double>(std::max(bitmap.rows, bitmap.columns)) / 28;
  Drawing drawing;
  for (Polygon& contour : contours_of(bitmap))
    drawing.push_back(CurveFitter(std::move(contour), tolerance).outline());
  return drawing;
}

}  // namespace deepassay::generation
