#include "report/stats_plots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/findings.hpp"
#include "report/plot.hpp"
#include "stats/posterior.hpp"

namespace deepassay::report {
namespace {

/// The published order of hues, in shades that colour-blind readers can tell apart.
constexpr std::array<std::string_view, 8> colours{"#cc3311", "#0072b2", "#009e73", "#8b5fbf",
                                                  "#e69f00", "#7a4b1e", "#56b4e9", "#5d6675"};

/// What one figure shows: an original, if it was analysed, and some mutants of one operator.
struct Group {
  std::string path;
  std::string title;
  std::vector<const Json*> rows;
};

std::vector<Group> make_groups(const Json& result, std::size_t most_rows) {
  std::map<std::string, std::vector<const Json*>> by_operator;
  for (const Json& mutant : result.at("mutants")) {
    const Json& kind = mutant.at("operator");
    by_operator[fmt::format("plot_results/{0}/{0}_{1}", text_of(mutant.at("subject")),
                            kind.is_null() ? "original" : text_of(kind))]
        .push_back(&mutant);
  }
  std::vector<Group> groups;
  for (const auto& [path, mutants] : by_operator) {
    for (std::size_t first = 0; first < mutants.size(); first += most_rows) {
      Group& group = groups.emplace_back(
          first == 0 ? path : fmt::format("{}_{}", path, 1 + (first / most_rows)),
          path.substr(path.rfind('/') + 1));
      for (const Json& original : result.at("originals")) {
        if (original.at("subject") == mutants[0]->at("subject") &&
            original.at("same") == mutants[0]->at("same")) {
          group.rows.push_back(&original);
        }
      }
      for (std::size_t i = first; i < std::min(mutants.size(), first + most_rows); ++i)
        group.rows.push_back(mutants[i]);
    }
  }
  return groups;
}

std::string row_name(const Json& row) {
  return text_of(row.at(row.at("parameter").is_null() ? "label" : "parameter"));
}

/// A point inside each of `count` equal parts of the range.
std::vector<double> grid_over(const stats::Interval& range, std::size_t count) {
  std::vector<double> points(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double x =
        std::lerp(range.low, range.high, static_cast<double>(i) / static_cast<double>(count - 1));
    points[i] = std::clamp(x, 1e-4, 1 - 1e-4);
  }
  return points;
}

std::vector<Point> curve(const std::vector<double>& xs, const std::vector<double>& ys) {
  std::vector<Point> points(xs.size());
  for (std::size_t i = 0; i < xs.size(); ++i) points[i] = {xs[i], ys[i]};
  return points;
}

std::vector<Point> curve_of(const stats::Beta& beta, const stats::Interval& range,
                            std::size_t count) {
  const std::vector<double> xs = grid_over(range, count);
  return curve(xs, beta.densities(xs));
}

void draw_posterior(const Json& row, std::size_t tests, std::string_view colour, Panel& panel) {
  const auto counts = row.at("counts").get<std::vector<int>>();
  std::map<int, int> bags;
  for (const int kills : counts) ++bags[kills];
  for (const auto& [kills, copies] : bags) {
    const stats::Beta bag = stats::bag_posterior(kills, tests);
    const double reach = 5 * std::sqrt(bag.variance());
    panel.line(curve_of(bag, {bag.mean() - reach, bag.mean() + reach}, 60),
               {colour, 1 - std::pow(0.95, std::min(copies, 5)), 1});
  }
  const stats::Beta fit{row.at("alpha"), row.at("beta")};
  const std::vector<double> xs = grid_over({0, 1}, 400);
  panel.area(curve_of(fit, fit.normal_interval(), 150), {colour, 0.4});
  panel.line(curve(xs, stats::bagged_densities(counts, tests, xs)), {colour, 1, 1.3, true});
  panel.line(curve(xs, fit.densities(xs)), {colour, 1, 2});
  panel.line(std::array{Point{fit.mean(), 0}, Point{fit.mean(), 50}}, {colour, 0.8, 1, true});
}

std::string posterior_plot(const Group& group, const Json& result) {
  Panel panel({{70, 690}, {66, 600}, {0, 1}, {0, 40}, "Probability of a kill, π", "Density"});
  Figure figure{720, 664, group.title,
                "Solid: the posterior, filled over its 95% interval. Dashed: the mean of the bags, "
                "which are pale."};
  for (const Json* row : group.rows) {
    const std::string_view colour = colours.at(figure.legend.size());
    draw_posterior(*row, result.at("settings").at("tests"), colour, panel);
    figure.legend.emplace_back(row_name(*row), colour);
  }
  figure.panels = {panel};
  return figure.svg();
}

struct Strip {
  std::string name;
  std::vector<double> values;
};

/// A row of dots, and a bar at their mean, for each strip.
Panel strip_panel(std::vector<Strip> strips, const stats::Interval& across,
                  const std::string& label, bool named) {
  std::ranges::reverse(strips);
  Names names;
  std::vector<double> all;
  for (const Strip& strip : strips) {
    names.push_back(named ? strip.name : "");
    all.insert(all.end(), strip.values.begin(), strip.values.end());
  }
  const auto rows = static_cast<double>(strips.size());
  Panel panel({across,
               {66, 76 + (30 * rows)},
               {std::ranges::min(all), std::ranges::max(all)},
               {-0.5, rows - 0.5},
               label,
               "",
               names});
  for (std::size_t row = 0; row < strips.size(); ++row) {
    const auto y = static_cast<double>(row);
    const std::vector<double>& values = strips[row].values;
    const std::string_view colour = colours.at(strips[row].name.starts_with("original") ? 0 : 1);
    double mean = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      panel.dot({values[i], y + (0.07 * (static_cast<double>(i % 7) - 3))}, {colour, 0.35, 5});
      mean += values[i] / static_cast<double>(values.size());
    }
    if (!values.empty()) panel.line(std::array{Point{mean, y - 0.35}, Point{mean, y + 0.35}}, {});
  }
  return panel;
}

/// One panel for each pair of a JSON pointer to values and their name.
std::string strip_plot(const Group& group, const std::string& subtitle,
                       const std::vector<std::pair<std::string, std::string>>& columns) {
  std::size_t letters = 10;
  for (const Json* row : group.rows) letters = std::max(letters, row_name(*row).size());
  double left = 30 + (7 * static_cast<double>(letters));
  Figure figure{.title = group.title, .subtitle = subtitle};
  for (const auto& [pointer, label] : columns) {
    std::vector<Strip> strips;
    if (group.rows[0]->contains("original"))
      strips.push_back({"original", finite_values(group.rows[0]->at("original").at("values"))});
    for (const Json* row : group.rows)
      strips.push_back({row_name(*row), finite_values(row->at(Json::json_pointer(pointer)))});
    const double width = columns.size() == 1 ? 600 : 330;
    figure.height = 130 + (30 * static_cast<int>(strips.size()));
    figure.panels.push_back(
        strip_panel(strips, {left, left + width}, label, figure.panels.empty()));
    left += width + 30;
  }
  figure.width = static_cast<int>(left);
  return figure.svg();
}

std::string sampling_plot(const Json& row) {
  constexpr std::array parts{"lower", "estimate", "upper"};
  constexpr std::array shades{colours[2], colours[1], colours[4]};
  std::vector<double> sizes;
  double most_variance = 0.1;
  for (const Json& size : row.at("sizes")) {
    sizes.push_back(size.at("size"));
    if (size.at("variance").at("upper").at("interval").at(1) > 0.1) most_variance = 0.25;
  }
  const auto [least, most] = std::ranges::minmax(sizes);
  const double shift = std::max(most - least, 20.0) / 45;
  Figure figure{1000, 510, text_of(row.at("id")),
                "Dots: medians over the sub-pools. Bars: their 2.5% and 97.5% quantiles."};
  figure.legend = {{"lower end of the Monte-Carlo interval", shades[0]},
                   {"estimate", shades[1]},
                   {"upper end", shades[2]}};
  for (const bool is_mean : {true, false}) {
    const double left = is_mean ? 70 : 565;
    Panel& panel =
        figure.panels.emplace_back(Panel::Frame{{left, left + 410},
                                                {66, 446},
                                                {least - (2 * shift), most + (2 * shift)},
                                                {0, is_mean ? 1 : most_variance},
                                                "Instances in each pool",
                                                is_mean ? "Mean" : "Variance"});
    for (std::size_t i = 0; i < sizes.size() * parts.size(); ++i) {
      const std::size_t part = i % parts.size();
      const Json& spread =
          row.at("sizes").at(i / parts.size()).at(is_mean ? "mean" : "variance").at(parts.at(part));
      const double x = sizes[i / parts.size()] + (shift * (static_cast<double>(part) - 1));
      const auto ends = spread.at("interval").get<std::array<double, 2>>();
      const Pen pen{shades.at(part)};
      panel.line(std::array{Point{x, ends[0]}, Point{x, ends[1]}}, pen);
      for (const double end : ends)
        panel.line(std::array{Point{x - (shift / 3), end}, Point{x + (shift / 3), end}}, pen);
      panel.dot({x, spread.at("median")}, {pen.colour, 1, 7});
    }
  }
  return figure.svg();
}

std::string group_plot(const Group& group, const Json& result) {
  const Json& analysis = result.at("analysis");
  if (analysis == "posterior") return posterior_plot(group, result);
  if (analysis == "kill") {
    return strip_plot(group, "Each dot is one instance, and the bar is their mean.",
                      {{"/mutant/values", "Metric"}});
  }
  if (analysis == "flakiness") {
    return strip_plot(group, "Each dot is one split of the pools, and the bar is their mean.",
                      {{"/shares", "Share of tests that kill"}});
  }
  return strip_plot(group, "Each dot is the posterior from other random numbers.",
                    {{"/mean/values", "Mean of π"}, {"/variance/values", "Variance of π"}});
}

}  // namespace

std::map<std::string, std::string> stats_plots(const Json& result) {
  const std::string analysis = result.at("analysis");
  std::map<std::string, std::string> plots;
  if (analysis == "sampling") {
    for (const Json* row : originals_and_mutants(result)) {
      plots[fmt::format("plot_results/{}/std/{}_std.svg", text_of(row->at("subject")),
                        text_of(row->at("id")))] = sampling_plot(*row);
    }
    return plots;
  }
  const bool is_posterior = analysis == "posterior";
  for (const Group& group : make_groups(result, is_posterior ? colours.size() - 1 : 50))
    plots[group.path + (is_posterior ? "" : "_" + analysis) + ".svg"] = group_plot(group, result);
  return plots;
}

}  // namespace deepassay::report
