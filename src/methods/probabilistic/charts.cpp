#include <algorithm>
#include <cmath>

#include "methods/probabilistic/result.hpp"
#include "report/plot.hpp"

namespace deepassay::probabilistic {
namespace {

using report::Figure;
using report::Panel;
using report::Point;

/// The published order of hues, in shades that colour-blind readers can tell apart.
constexpr std::array<std::string_view, 8> colours{"#cc3311", "#0072b2", "#009e73", "#8b5fbf",
                                                  "#e69f00", "#7a4b1e", "#56b4e9", "#5d6675"};

/// What one figure shows: an original, if it was analysed, and some mutants of one operator.
struct FigureGroup {
  std::string path;
  std::string title;
  std::vector<const AnalysedPair*> rows;
};

std::vector<FigureGroup> make_groups(const StatsResult& result, std::size_t most_rows) {
  std::map<std::string, std::vector<const AnalysedPair*>> by_operator;
  for (const AnalysedPair& mutant : result.mutants) {
    by_operator[fmt::format("plot_results/{0}/{0}_{1}", mutant.subject,
                            mutant.operator_name.value_or("original"))]
        .push_back(&mutant);
  }
  std::vector<FigureGroup> groups;
  for (const auto& [path, mutants] : by_operator) {
    for (std::size_t first = 0; first < mutants.size(); first += most_rows) {
      FigureGroup& group = groups.emplace_back(
          first == 0 ? path : fmt::format("{}_{}", path, 1 + (first / most_rows)),
          path.substr(path.rfind('/') + 1));
      for (const AnalysedPair& original : result.originals) {
        if (original.subject == mutants[0]->subject && original.same == mutants[0]->same)
          group.rows.push_back(&original);
      }
      for (std::size_t i = first; i < std::min(mutants.size(), first + most_rows); ++i)
        group.rows.push_back(mutants[i]);
    }
  }
  return groups;
}

std::string row_name(const AnalysedPair& row) { return row.parameter.value_or(row.label); }

/// Returns evenly spaced points, which stay clear of 0 and 1 because a density can be infinite
/// there.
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

void draw_posterior(const PosteriorAnalysis& posterior, std::size_t tests, std::string_view colour,
                    Panel& panel) {
  const std::vector<int>& counts = posterior.counts;
  std::map<int, int> bags;
  for (const int kills : counts) ++bags[kills];
  for (const auto& [kills, copies] : bags) {
    const stats::Beta bag = stats::bag_posterior(kills, tests);
    const double reach = 5 * std::sqrt(bag.variance());
    panel.line(curve_of(bag, {bag.mean() - reach, bag.mean() + reach}, 60),
               {colour, 1 - std::pow(0.95, std::min(copies, 5)), 1});
  }
  const stats::Beta fit{posterior.fit.alpha, posterior.fit.beta};
  const std::vector<double> xs = grid_over({0, 1}, 400);
  panel.area(curve_of(fit, fit.normal_interval(), 150), {colour, 0.4});
  panel.line(curve(xs, stats::bagged_densities(counts, tests, xs)), {colour, 1, 1.3, true});
  panel.line(curve(xs, fit.densities(xs)), {colour, 1, 2});
  panel.line(std::array{Point{fit.mean(), 0}, Point{fit.mean(), 50}}, {colour, 0.8, 1, true});
}

std::string posterior_plot(const FigureGroup& group, const StatsResult& result) {
  Panel panel({{70, 690}, {66, 600}, {0, 1}, {0, 40}, "Probability of a kill, π", "Density"});
  Figure figure{720, 664, group.title,
                "Solid: the posterior, filled over its 95% interval. Dashed: the mean of the bags, "
                "which are pale."};
  for (const AnalysedPair* row : group.rows) {
    const std::string_view colour = colours.at(figure.legend.size());
    if (row->posterior) draw_posterior(*row->posterior, result.settings.tests, colour, panel);
    figure.legend.emplace_back(row_name(*row), colour);
  }
  figure.panels = {panel};
  return figure.svg();
}

struct Strip {
  std::string name;
  std::vector<double> values;
};

/// Draws a row of dots, and a bar at their mean, for each strip.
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

/// Returns a row's values for one panel. Only `error` has a second panel.
std::vector<double> strip_values(const AnalysedPair& row, bool is_second) {
  if (row.kill) return report::finite_values(row.kill->mutant.values);
  if (row.flakiness) return row.flakiness->kill_fractions;
  if (!row.error) return {};
  return report::finite_values((is_second ? row.error->variance : row.error->mean).values);
}

/// Draws one panel for each label.
std::string strip_plot(const FigureGroup& group, const std::string& subtitle, const Names& labels) {
  std::size_t letters = 10;
  for (const AnalysedPair* row : group.rows) letters = std::max(letters, row_name(*row).size());
  double left = 30 + (7 * static_cast<double>(letters));
  Figure figure{.title = group.title, .subtitle = subtitle};
  for (const std::string& label : labels) {
    std::vector<Strip> strips;
    if (const auto& kill = group.rows[0]->kill)
      strips.push_back({"original", kill->original.values});
    for (const AnalysedPair* row : group.rows)
      strips.push_back({row_name(*row), strip_values(*row, !figure.panels.empty())});
    const double width = labels.size() == 1 ? 600 : 330;
    figure.height = 130 + (30 * static_cast<int>(strips.size()));
    figure.panels.push_back(
        strip_panel(strips, {left, left + width}, label, figure.panels.empty()));
    left += width + 30;
  }
  figure.width = static_cast<int>(left);
  return figure.svg();
}

std::string sampling_plot(const std::string& id, const std::vector<SampledSize>& sizes) {
  constexpr std::array parts{&SampledMoment::lower, &SampledMoment::estimate,
                             &SampledMoment::upper};
  constexpr std::array shades{colours[2], colours[1], colours[4]};
  double most_variance = 0.1;
  for (const SampledSize& size : sizes) {
    if (size.variance.upper.interval[1] > 0.1) most_variance = 0.25;
  }
  const auto least = static_cast<double>(sizes.front().size);
  const auto most = static_cast<double>(sizes.back().size);
  const double shift = std::max(most - least, 20.0) / 45;
  Figure figure{1000, 510, id,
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
      const SampledSize& size = sizes[i / parts.size()];
      const auto& [median, ends] = (is_mean ? size.mean : size.variance).*parts.at(part);
      const double x = static_cast<double>(size.size) + (shift * (static_cast<double>(part) - 1));
      const report::Pen pen{shades.at(part)};
      panel.line(std::array{Point{x, ends[0]}, Point{x, ends[1]}}, pen);
      for (const double end : ends)
        panel.line(std::array{Point{x - (shift / 3), end}, Point{x + (shift / 3), end}}, pen);
      panel.dot({x, median}, {pen.colour, 1, 7});
    }
  }
  return figure.svg();
}

std::string group_plot(const FigureGroup& group, const StatsResult& result) {
  if (result.analysis == Analysis::posterior) return posterior_plot(group, result);
  if (result.analysis == Analysis::kill)
    return strip_plot(group, "Each dot is one instance, and the bar is their mean.", {"Metric"});
  if (result.analysis == Analysis::flakiness) {
    return strip_plot(group, "Each dot is one split of the pools, and the bar is their mean.",
                      {"Fraction of tests that kill"});
  }
  return strip_plot(group, "Each dot is the posterior from other random numbers.",
                    {"Mean of π", "Variance of π"});
}

}  // namespace

std::map<std::string, std::string> figures_of(const StatsResult& result) {
  std::map<std::string, std::string> figures;
  if (result.analysis == Analysis::sampling) {
    for (const AnalysedPair* row : result.originals_and_mutants()) {
      if (!row->sampling) continue;
      figures[fmt::format("plot_results/{}/std/{}_std.svg", row->subject, row->id)] =
          sampling_plot(row->id, *row->sampling);
    }
    return figures;
  }
  // Each posterior needs a colour of its own, and the original takes the first.
  const bool is_posterior = result.analysis == Analysis::posterior;
  const std::string ending = is_posterior ? ".svg" : "_" + enum_name(result.analysis) + ".svg";
  for (const FigureGroup& group : make_groups(result, is_posterior ? colours.size() - 1 : 50))
    figures[group.path + ending] = group_plot(group, result);
  return figures;
}

}  // namespace deepassay::probabilistic
