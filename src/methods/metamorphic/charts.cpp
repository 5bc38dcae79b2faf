#include "methods/metamorphic/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/plot.hpp"
#include "stats/describe.hpp"

namespace deepassay::metamorphic {
namespace {

/// Lines of one name share a colour, and all but the first of them are drawn faintly.
using NamedLines = Keyed<std::vector<report::Point>>;

std::vector<report::Point> finite_points(const StepPoints& points) {
  std::vector<report::Point> found;
  for (const auto& [step, value] : points) {
    if (std::isfinite(value)) found.push_back({step, value});
  }
  return found;
}

void add_chart(std::vector<report::Chart>& charts, const std::string& title,
               const std::string& label, const NamedLines& lines, bool cuts_peaks) {
  // Dots on a longer line would run together and hide it.
  constexpr std::size_t most_dots = 30;
  std::vector<double> steps;
  std::vector<double> values;
  for (const auto& [name, points] : lines) {
    for (const auto& [step, value] : points) {
      steps.push_back(step);
      values.push_back(value);
    }
  }
  if (steps.empty()) return;
  // One run that blows up would flatten all the others.
  const double highest = std::ranges::max(values);
  const double usual = stats::quantile(values, 0.75);
  const double top = cuts_peaks && usual > 0 ? std::min(highest, 10 * usual) : highest;
  report::Panel panel({{70, 500},
                       {62, 270},
                       {std::ranges::min(steps), std::ranges::max(steps)},
                       {std::ranges::min(values), top},
                       "step",
                       label});
  report::Figure figure{
      520, 330, title, top < highest ? fmt::format("Cut off; the highest is {:.3g}", highest) : ""};
  for (const auto& [name, points] : lines) {
    const bool is_first = find_key(figure.legend, name) == nullptr;
    if (is_first) {
      figure.legend.emplace_back(
          name, report::series_colours.at(figure.legend.size() % report::series_colours.size()));
    }
    const report::Pen pen{at_key(figure.legend, name), is_first ? 1 : 0.35, is_first ? 1.6 : 1};
    if (!points.empty()) panel.line(points, pen);
    for (std::size_t i = 0; i < points.size() && points.size() <= most_dots; ++i)
      panel.dot(points[i], {pen.colour, pen.opacity, 5});
  }
  if (figure.legend.size() == 1) figure.legend.clear();
  figure.panels.push_back(std::move(panel));
  charts.push_back(figure.chart());
}

}  // namespace

std::vector<report::Chart> charts_of(const CheckEvidence& evidence) {
  std::vector<report::Chart> charts;
  if (evidence.learning_rates) {
    add_chart(charts, "Learning rate", "learning rate",
              {{"", finite_points(*evidence.learning_rates)}}, false);
  }
  if (!evidence.runs) return charts;
  NamedLines held_out;
  NamedLines training;
  for (const RunCurves& run : *evidence.runs) {
    held_out.emplace_back(run.variant, finite_points(run.held_out_loss));
    training.emplace_back(run.variant, finite_points(run.training_loss));
  }
  add_chart(charts, "Loss on held-out data", "loss", held_out, true);
  add_chart(charts, "Training loss", "loss", training, true);
  return charts;
}

}  // namespace deepassay::metamorphic
