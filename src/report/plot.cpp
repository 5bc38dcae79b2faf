#include "report/plot.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "embedded/plot.hpp"
#include "report/template.hpp"

namespace deepassay::report {

Panel::Panel(const Frame& frame)
    : x_(frame.x_range.low, frame.x_range.high, frame.across.low, frame.across.high),
      y_(frame.y_range.low, frame.y_range.high, frame.down.high, frame.down.low),
      json_{{"left", frame.across.low},
            {"right", frame.across.high},
            {"top", frame.down.low},
            {"bottom", frame.down.high},
            {"x_label", frame.x_label},
            {"y_label", frame.y_label},
            {"x_ticks", x_.ticks()},
            {"y_ticks", frame.y_names.empty() ? y_.ticks() : Json::array()},
            {"shapes", Json::array()}} {
  for (std::size_t i = 0; i < frame.y_names.size(); ++i) {
    json_["y_ticks"].push_back(
        {{"x", y_.pixel(static_cast<double>(i))}, {"label", legible(frame.y_names[i])}});
  }
}

std::string Panel::path_through(std::span<const Point> points) const {
  std::string path;
  for (const auto& [x, y] : points) {
    path += fmt::format("{}{:g} {:g}", path.empty() ? 'M' : 'L', x_.pixel(x),
                        std::max(-1e4, y_.pixel(y)));
  }
  return path;
}

void Panel::add(const std::string& path, const Pen& pen, bool filled) {
  json_["shapes"].push_back({{"path", path},
                             {"fill", filled ? pen.colour : "none"},
                             {"stroke", filled ? "none" : pen.colour},
                             {"opacity", fmt::format("{:.3g}", pen.opacity)},
                             {"width", pen.width},
                             {"dashed", pen.dashed}});
}

void Panel::line(std::span<const Point> points, const Pen& pen) {
  add(path_through(points), pen, false);
}

void Panel::area(std::span<const Point> points, const Pen& pen) {
  add(fmt::format("{}V{:g}H{:g}Z", path_through(points), y_.pixel(0), x_.pixel(points[0].x)), pen,
      true);
}

// A line of no length, with round ends.
void Panel::dot(const Point& point, const Pen& pen) {
  add(path_through({&point, 1}) + "h0", pen, false);
}

std::string Figure::svg() const {
  Json data{{"width", width},
            {"title", legible(title)},
            {"subtitle", legible(subtitle)},
            {"panels", Json::array()},
            {"legend", Json::array()}};
  for (const Panel& panel : panels) data["panels"].push_back(panel.json());
  int x = 60;
  int y = height;
  for (const auto& [name, colour] : legend) {
    const int length = 40 + (7 * static_cast<int>(name.size()));
    if (x > 60 && x + length > width) {
      x = 60;
      y += 20;
    }
    data["legend"].push_back({{"name", legible(name)}, {"colour", colour}, {"x", x}, {"y", y}});
    x += length;
  }
  data["height"] = legend.empty() ? y : y + 24;
  return render(embedded::plot, data);
}

}  // namespace deepassay::report
