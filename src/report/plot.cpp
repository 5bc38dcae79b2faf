#include "report/plot.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace deepassay::report {
namespace {

constexpr std::string_view grid_colour = "#e4e7ed";

Svg label_at(double x, double y, std::string_view anchor, std::string_view text) {
  return Svg().add("text", {{"x", x}, {"y", y}, {"text-anchor", anchor}}, text);
}

}  // namespace

Panel::Panel(const Frame& frame)
    : frame_(frame),
      x_(frame.x_range.low, frame.x_range.high, frame.across.low, frame.across.high),
      y_(frame.y_range.low, frame.y_range.high, frame.down.high, frame.down.low) {}

std::string Panel::path_through(std::span<const Point> points) const {
  std::string path;
  for (const auto& [x, y] : points) {
    // A density may be infinite, and browsers drop a path that goes too far.
    path += fmt::format("{}{:g} {:g}", path.empty() ? 'M' : 'L', x_.pixel(x),
                        std::max(-1e4, y_.pixel(y)));
  }
  return path;
}

void Panel::add(const std::string& path, const Pen& pen, bool filled) {
  shapes_.add("path", {{"d", path},
                       {"fill", filled ? pen.colour : "none"},
                       {"stroke", filled ? "none" : pen.colour},
                       {"stroke-width", pen.width},
                       {"opacity", pen.opacity},
                       {"stroke-dasharray", pen.dashed ? "5 5" : "none"}});
}

void Panel::line(std::span<const Point> points, const Pen& pen) {
  add(path_through(points), pen, false);
}

void Panel::area(std::span<const Point> points, const Pen& pen) {
  add(fmt::format("{}V{:g}H{:g}Z", path_through(points), y_.pixel(0), x_.pixel(points[0].x)), pen,
      true);
}

// A dot is a line of no length with round ends.
void Panel::dot(const Point& point, const Pen& pen) {
  add(path_through({&point, 1}) + "h0", pen, false);
}

Svg Panel::drawing() const {
  const auto [left, right] = frame_.across;
  const auto [top, bottom] = frame_.down;
  Svg svg;
  for (const auto& [x, label] : x_.ticks()) {
    svg.add("path", {{"d", fmt::format("M{} {}V{}", x, top, bottom)}, {"stroke", grid_colour}});
    svg.append(label_at(x, bottom + 17, "middle", label));
  }
  std::vector<Axis::Tick> y_ticks = frame_.y_names.empty() ? y_.ticks() : std::vector<Axis::Tick>();
  for (const std::string& name : frame_.y_names)
    y_ticks.push_back({y_.pixel(static_cast<double>(y_ticks.size())), name});
  for (const auto& [y, label] : y_ticks) {
    svg.add("path", {{"d", fmt::format("M{} {}H{}", left, y, right)}, {"stroke", grid_colour}});
    svg.append(label_at(left - 7, y + 4, "end", label));
  }
  svg.add("path", {{"d", fmt::format("M{0} {1}H{2}V{3}H{0}Z", left, top, right, bottom)},
                   {"fill", "none"},
                   {"stroke", "#9ba4b4"}});
  svg.append(label_at((left + right) / 2, bottom + 38, "middle", frame_.x_label));
  svg.wrap(
      "g",
      {{"transform", fmt::format("translate({} {}) rotate(-90)", left - 44, (top + bottom) / 2)}},
      label_at(0, 0, "middle", frame_.y_label));
  // An inner svg clips its content without an id, which would have to be unique on the page.
  return svg.wrap("svg",
                  {{"x", left},
                   {"y", top},
                   {"width", right - left},
                   {"height", bottom - top},
                   {"viewBox", fmt::format("{} {} {} {}", left, top, right - left, bottom - top)},
                   {"stroke-linecap", "round"},
                   {"stroke-linejoin", "round"}},
                  shapes_);
}

Chart Figure::chart(Chart::Width room) const {
  Svg content;
  content.add("rect", {{"width", "100%"}, {"height", "100%"}, {"fill", "#fff"}})
      .add("text", {{"x", 20}, {"y", 28}, {"font-size", 17}, {"font-weight", 600}}, title)
      .add("text", {{"x", 20}, {"y", 48}, {"fill", "#5d6675"}}, subtitle);
  for (const Panel& panel : panels) content.append(panel.drawing());
  constexpr double indent = 60;
  double x = indent;
  double y = height;
  for (const auto& [name, colour] : legend) {
    const double length = 40 + (7 * static_cast<double>(name.size()));
    if (x > indent && x + length > width) {
      x = indent;
      y += 20;
    }
    content.add("rect", {{"x", x}, {"y", y - 5}, {"width", 18}, {"height", 10}, {"fill", colour}})
        .append(label_at(x + 24, y + 4, "start", name));
    x += length;
  }
  Chart made{.label = title,
             .width = static_cast<double>(width),
             .height = legend.empty() ? y : y + 24,
             .room = room};
  made.drawing.wrap(
      "g", {{"font-family", "system-ui, sans-serif"}, {"font-size", 12.5}, {"fill", "#1d2330"}},
      content);
  return made;
}

std::string Figure::svg() const {
  const Chart drawn = chart();
  return Svg()
             .wrap("svg",
                   {{"xmlns", "http://www.w3.org/2000/svg"},
                    {"viewBox", fmt::format("0 0 {} {}", drawn.width, drawn.height)},
                    {"width", drawn.width},
                    {"height", drawn.height},
                    {"role", "img"}},
                   Svg().add("title", {}, title).append(drawn.drawing))
             .markup() +
         "\n";
}

}  // namespace deepassay::report
