#include "methods/generation/charts.hpp"

#include <algorithm>
#include <cmath>

#include "report/axis.hpp"
#include "report/numbers.hpp"

namespace deepassay::generation {
namespace {

using report::Svg;

// These limits keep the labels of a map from overlapping or leaving its margin.
constexpr double map_side = 400;
constexpr std::size_t most_labels = 13;
constexpr std::size_t longest_label = 14;

struct ChartBox {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  Svg rectangle() const {
    return Svg().add("rect", {{"x", x}, {"y", y}, {"width", width}, {"height", height}});
  }
};

Svg rate_square(const ChartBox& box, double rate, bool is_outlined = false) {
  // The red starts at a fifth, so that even one failure in a large cell shows.
  return Svg()
      .wrap("g", {{"class", "cool"}, {"fill-opacity", 0.45}}, box.rectangle())
      .wrap("g",
            {{"class", is_outlined ? "outline" : ""},
             {"style", "fill:light-dark(#b32400,#ff7a45);stroke-width:1.5"},
             {"fill-opacity", rate == 0 ? 0 : 0.2 + (0.8 * rate)}},
            box.rectangle());
}

/// Cuts a long label between two characters of UTF-8.
std::string shortened(std::string text) {
  if (text.size() <= longest_label) return text;
  std::size_t length = longest_label - 1;
  while (length > 0 && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) --length;
  return text.substr(0, length) + "…";
}

/// `placement` gives the SVG transform for the middle of a cell, counted in cells.
Svg axis_labels(const FeatureSummary& feature, const auto& placement) {
  const std::size_t cells = feature.ranges.size();
  const bool is_category = !feature.levels.empty();
  const std::size_t most = is_category ? 3 * most_labels : most_labels;
  Svg labels;
  for (std::size_t cell = 0; cell < cells; cell += (cells + most - 1) / most) {
    const std::string range = feature.range_words(cell);
    labels.wrap(
        "text", {{"transform", placement(static_cast<double>(cell) + 0.5)}, {"text-anchor", "end"}},
        Svg()
            .add("tspan", {}, shortened(is_category ? range : range.substr(0, range.find(' '))))
            .add("tspan", {{"class", "faint"}}, fmt::format(" [{}]", cell)));
  }
  return labels;
}

Svg axis_name(const FeatureSummary& feature, const std::string& transform) {
  return Svg().add(
      "text",
      {{"class", "strong"}, {"font-size", 13}, {"transform", transform}, {"text-anchor", "middle"}},
      feature.name);
}

Svg rate_legend(double y) {
  Svg legend;
  legend.add("text", {{"x", -5}, {"y", y}, {"text-anchor", "end"}}, "Failure rate");
  double x = 4;
  for (const double rate : {0.0, 0.05, 0.25, 0.5, 0.75, 1.0}) {
    legend.append(rate_square({x, y - 11, 14, 14}, rate));
    legend.add("text", {{"x", x + 18}, {"y", y}}, rate_text(rate));
    x += 62;
  }
  return legend;
}

std::string cell_tooltip(const MappingResult& result, const CellSummary& cell) {
  const auto [low, high] = cell.interval.value_or(std::array{0.0, 1.0});
  return fmt::format("Cell {}: {}. {} of {} fail: {} ({} to {})", result.cell_index(cell.cell),
                     result.cell_words(cell.cell), cell.failures, cell.inputs,
                     rate_text(cell.rate.value_or(0)), rate_text(low), rate_text(high));
}

}  // namespace

std::string rate_text(double rate) {
  return report::format_percent(rate, rate > 0 && 100 * rate < 1 ? 1 : 0);
}

report::Chart map_chart(const MappingResult& result, const MapSummary& map,
                        const std::string& caption, std::span<const MapCell> targets) {
  const auto& [across, up] = result.features;
  const auto rows = static_cast<double>(up.ranges.size());
  const double width = map_side / static_cast<double>(across.ranges.size());
  const double height = std::min(map_side / rows, 60.0);
  const double bottom = rows * height;
  const auto square = [&](const MapCell& cell, double size) {
    return ChartBox{(cell[0] + ((1 - size) / 2)) * width,
                    bottom - ((cell[1] + ((1 + size) / 2)) * height), size * width, size * height};
  };
  Svg drawing;
  drawing.add("rect", {{"class", "ground grid"}, {"width", map_side}, {"height", bottom}});
  std::size_t most_inputs = 2;
  for (const CellSummary& cell : map.cells) most_inputs = std::max(most_inputs, cell.inputs);
  for (const CellSummary& cell : map.cells) {
    const double size = 0.4 + (0.52 * std::log(cell.inputs) / std::log(most_inputs));
    drawing.wrap(
        "g", {},
        Svg()
            .add("title", {}, cell_tooltip(result, cell))
            .append(rate_square(square(cell.cell, size), cell.rate.value_or(0), cell.highlighted)));
  }
  for (const MapCell& target : targets) {
    drawing.wrap("g",
                 {{"class", "accent"}, {"style", "fill:none;stroke:currentColor;stroke-width:2.5"}},
                 square(target, 1.1).rectangle());
  }
  drawing.append(axis_labels(across, [&](double cells) {
    return fmt::format("translate({:g} {:g}) rotate(-50)", (cells * width) + 4, bottom + 8);
  }));
  drawing.append(axis_name(across, fmt::format("translate(200 {:g})", bottom + 90)));
  if (result.has_two_features()) {
    drawing.append(axis_labels(up, [&](double cells) {
      return fmt::format("translate(-5 {:g})", bottom - (cells * height) + 4);
    }));
    drawing.append(axis_name(up, fmt::format("translate(-94 {:g}) rotate(-90)", bottom / 2)));
  }
  drawing.append(rate_legend(bottom + 114));
  return {caption, caption, 515, bottom + 130,
          Svg().wrap("g", {{"transform", "translate(105 8)"}}, drawing)};
}

report::Verbatim map_sketch(const MappingResult& result, const MapSummary& map) {
  const auto& [across, up] = result.features;
  Names rows(up.ranges.size(), std::string(2 * across.ranges.size(), ' '));
  for (const CellSummary& cell : map.cells) {
    char mark = cell.thin ? '.' : 'o';
    if (cell.failures > 0) mark = cell.shade == Shade::dark ? '#' : '+';
    rows.at(cell.cell[1]).at(2 * static_cast<std::size_t>(cell.cell[0])) = mark;
  }
  std::string text;
  for (std::size_t row = rows.size(); row-- > 0;)
    text += fmt::format("  {:>3} |{}|\n", row, rows[row]);
  text += "       ";
  for (std::size_t column = 0; column < across.ranges.size(); column += 5)
    text += fmt::format("{:<10}", column);
  text.erase(text.find_last_not_of(' ') + 1);
  return {fmt::format(
      "{}\n  Across: {}.{} [#] over 80% fail  [+] some fail  [o] none fails  [.] thin", text,
      printable(across.name), result.has_two_features() ? " Up: " + printable(up.name) + "." : "")};
}

report::Chart layout_chart(const TargetSummary& target) {
  constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#8b5fbf"};
  const auto [left, right] = std::ranges::minmax(target.layout, {}, &LayoutDot::x);
  const auto [top, bottom] = std::ranges::minmax(target.layout, {}, &LayoutDot::y);
  const report::Axis across(left.x, right.x, 0, 380);
  const report::Axis down(top.y, bottom.y, 0, 220);
  Svg drawing;
  const auto add_dot = [&](double x, double y, std::size_t search) {
    drawing.add("circle", {{"cx", x},
                           {"cy", y},
                           {"r", 3.5},
                           {"fill", colours.at(search % colours.size())},
                           {"fill-opacity", 0.7}});
  };
  for (const LayoutDot& dot : target.layout)
    add_dot(across.pixel(dot.x), down.pixel(dot.y), dot.search);
  for (std::size_t search = 0; search < target.searches.size(); ++search) {
    const double y = 16 * static_cast<double>(search + 1);
    add_dot(410, y - 4, search);
    drawing.add("text", {{"x", 418}, {"y", y}}, target.searches[search].effort.search);
  }
  return {"The failures by t-SNE: similar ones lie together", "t-SNE", 515, 220, drawing};
}

}  // namespace deepassay::generation
