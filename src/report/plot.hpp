#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "core/text.hpp"
#include "report/axis.hpp"
#include "report/document.hpp"
#include "stats/beta.hpp"

// Figures have a white background, since they are also saved as files for papers.
namespace deepassay::report {

/// After black come the colours of Okabe and Ito, which colour-blind readers can tell apart.
inline constexpr std::array<std::string_view, 8> series_colours{
    "#1d2330", "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a900"};

struct Point {
  double x = 0;
  double y = 0;
};

struct Pen {
  std::string_view colour = "#1d2330";
  double opacity = 1;
  double width = 1.6;
  bool dashed = false;
};

/// A pair of axes. What is drawn outside them is cut off.
class Panel {
 public:
  struct Frame {
    /// `across` and `down` give the panel's position in pixels.
    stats::Interval across;
    stats::Interval down;
    stats::Interval x_range;
    stats::Interval y_range;
    std::string x_label;
    std::string y_label;
    /// If given, these name y = 0, 1, ... in place of numbers.
    Names y_names;
  };

  explicit Panel(const Frame& frame);

  void line(std::span<const Point> points, const Pen& pen);
  /// Fills the area between the points and y = 0.
  void area(std::span<const Point> points, const Pen& pen);
  void dot(const Point& point, const Pen& pen);

  Svg drawing() const;

 private:
  std::string path_through(std::span<const Point> points) const;
  void add(const std::string& path, const Pen& pen, bool filled);

  Frame frame_;
  Axis x_;
  Axis y_;
  Svg shapes_;
};

struct Figure {
  int width = 0;
  int height = 0;
  std::string title;
  std::string subtitle;
  std::vector<Panel> panels;
  /// The legend's names and colours are drawn in rows below the panels.
  std::vector<std::pair<std::string, std::string_view>> legend;

  /// Returns the figure as a standalone SVG file.
  std::string svg() const;
  /// Returns the figure as a chart for an HTML page.
  Chart chart(Chart::Width room = Chart::Width::in_row) const;
};

}  // namespace deepassay::report
