#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "embedded/metamorphic_page.hpp"
#include "formats/base64.hpp"
#include "report/findings.hpp"
#include "report/metamorphic.hpp"
#include "report/page.hpp"
#include "report/plot.hpp"
#include "stats/describe.hpp"

namespace deepassay::report {
namespace {

/// Okabe and Ito's, which the colour-blind tell apart.

struct Line {
  std::string name;
  const Json* points;
};

std::vector<Point> finite_points(const Json& points) {
  std::vector<Point> found;
  for (const Json& point : points) {
    if (std::isfinite(number_from(point.at(1))))
      found.push_back({number_from(point.at(0)), number_from(point.at(1))});
  }
  return found;
}

/// As a data URL, or nothing if there are no points. Lines of one name share a colour.
std::optional<std::string> drawn(const std::string& title, const std::string& label,
                                 const std::vector<Line>& lines, bool cuts_peaks) {
  constexpr std::size_t most_dots = 30;
  std::vector<double> steps;
  std::vector<double> values;
  for (const Line& line : lines) {
    for (const auto& [step, value] : finite_points(*line.points)) {
      steps.push_back(step);
      values.push_back(value);
    }
  }
  if (steps.empty()) return std::nullopt;
  // One run that blows up would flatten all the others.
  const double highest = std::ranges::max(values);
  const double usual = stats::quantile(values, 0.75);
  const double top = cuts_peaks && usual > 0 ? std::min(highest, 10 * usual) : highest;
  Panel panel({{70, 500},
               {62, 270},
               {std::ranges::min(steps), std::ranges::max(steps)},
               {std::ranges::min(values), top},
               "step",
               label});
  Figure figure{520, 330, title,
                top < highest ? fmt::format("Cut off; the highest is {:.3g}", highest) : ""};
  for (const Line& line : lines) {
    auto entry =
        std::ranges::find(figure.legend, line.name, [](const auto& named) { return named.first; });
    const bool is_first = entry == figure.legend.end();
    if (is_first)
      entry = figure.legend.emplace(
          entry, line.name, series_colours.at(figure.legend.size() % series_colours.size()));
    const Pen pen{entry->second, is_first ? 1 : 0.35, is_first ? 1.6 : 1};
    const std::vector<Point> points = finite_points(*line.points);
    if (!points.empty()) panel.line(points, pen);
    for (std::size_t i = 0; i < points.size() && points.size() <= most_dots; ++i)
      panel.dot(points[i], {pen.colour, pen.opacity, 5});
  }
  if (figure.legend.size() == 1) figure.legend.clear();
  figure.panels.push_back(std::move(panel));
  return to_base64(figure.svg());
}

Json plots_of(const Json& check) {
  Json plots = Json::array();
  const auto add = [&](const char* title, const char* label, const std::vector<Line>& lines,
                       bool cuts_peaks) {
    if (const std::optional<std::string> svg = drawn(title, label, lines, cuts_peaks))
      plots.push_back({{"title", title}, {"svg", *svg}});
  };
  if (check.contains("rates")) add("Learning rate", "rate", {{"", &check.at("rates")}}, false);
  if (!check.contains("runs")) return plots;
  for (const auto& [key, title] : {std::pair("held_out_loss", "Loss on held-out data"),
                                   std::pair("training_loss", "Training loss")}) {
    std::vector<Line> lines;
    for (const Json& run : check.at("runs"))
      lines.push_back({text_of(run.at("variant")), &run.at(key)});
    add(title, "loss", lines, true);
  }
  return plots;
}

Json section_of(const Json& check) {
  Json section{{"fails", check.at("verdict") == "fail"},
               {"word", verdict_of(check)},
               {"plots", plots_of(check)},
               {"gallery", Json::array()},
               {"table", Json::array()},
               {"file", check.value("violations", 0) > 0 ? check.value("failures_file", "") : ""}};
  for (const char* key : {"name", "kind", "expected", "reason", "cause"})
    section[key] = check.at(key);
  for (Json example : check.value("examples", Json::array())) {
    const Names cells{text_of(example.at("seed_row")), text_of(example.at("before")),
                      text_of(example.at("after"))};
    if (example.contains("png")) {
      example.update({{"fails", true},
                      {"caption", fmt::format("{} becomes {}", cells[1], cells[2])},
                      {"note", "row " + cells[0]}});
      section["gallery"].push_back(example);
      continue;
    }
    if (section["table"].empty()) section["table"].push_back(Names{"Test row", "Before", "After"});
    section["table"].push_back(cells);
  }
  return section;
}

}  // namespace

std::string metamorphic_html(const Json& result) {
  Json page{{"version", result.at("deepassay_version")},
            {"headline", metamorphic_headline(result)},
            {"rows", Json::array()},
            {"sections", Json::array()}};
  const Json program = result.value(Json::json_pointer("/subject/program"), Json());
  page["subject"] = result.value("curves_read", program.is_null() ? "" : text_of(program));
  for (const char* verdict : {"fail", "inconclusive", "pass", "not_applicable"}) {
    for (const Json* check : checks_with(result, verdict)) {
      const Json section = section_of(*check);
      const bool is_shown = section.at("fails") == true || !section.at("plots").empty() ||
                            !section.at("file").get<std::string>().empty();
      page["rows"].push_back({{"name", check->at("name")},
                              {"verdict", verdict},
                              {"word", section.at("word")},
                              {"reason", check->at("reason")},
                              {"section", is_shown ? page["sections"].size() + 1 : 0}});
      if (is_shown) page["sections"].push_back(section);
    }
  }
  return render_page("metamorphic testing", embedded::metamorphic_page, std::move(page));
}

}  // namespace deepassay::report
