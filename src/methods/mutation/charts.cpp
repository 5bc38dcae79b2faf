#include "methods/mutation/charts.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "report/axis.hpp"
#include "report/numbers.hpp"
#include "stats/diversity.hpp"

namespace deepassay::mutation {
namespace {

using report::Chart;
using report::format_metric;
using report::format_score;
using report::Style;
using report::Svg;

void add_text(Svg& svg, std::string_view style, double x, double y, std::string_view text,
              std::string_view anchor = "start") {
  svg.add("text", {{"class", style}, {"x", x}, {"y", y}, {"text-anchor", anchor}}, text);
}

void add_tick(Svg& svg, double x, double height, std::string_view label) {
  svg.add("line", {{"class", "grid"}, {"x1", x}, {"x2", x}, {"y2", height}});
  add_text(svg, "faint", x, height + 14, label, "middle");
}

/// Adds `row` in the colour of `style`, with its y = 0 at `y`.
void add_row(Svg& svg, Style style, double y, std::string_view tooltip, const Svg& row) {
  svg.wrap("g",
           {{"class", report::class_name(style)}, {"transform", fmt::format("translate(0 {})", y)}},
           Svg().add("title", {}, tooltip).append(row));
}

/// Keeps the ends of a long id, which hold its operator and its layer.
std::string short_id(const std::string& id) {
  // Longer ids are shortened so that the labels leave room for the chart.
  constexpr std::size_t most_letters = 52;
  if (id.size() <= most_letters) return id;
  std::size_t end = id.size() - 20;
  // A cut must not fall inside a UTF-8 character.
  while (end < id.size() && (static_cast<unsigned char>(id[end]) & 0xC0U) == 0x80) ++end;
  return id.substr(0, std::min<std::size_t>(id.find('@'), 30)) + "…" + id.substr(end);
}

struct SampleRow {
  std::string label;
  std::string verdict;
  Style style;
  std::string tooltip;
  const stats::MetricSample* sample;
};

std::vector<SampleRow> sample_rows(const MutationResult& result, const OperatorResult& entry,
                                   const std::string& set) {
  const OriginalSample& original = at_key(result.sets, set).original;
  std::vector<SampleRow> rows{
      {"original", "", Style::faint, "mean " + format_metric(original.mean), &original}};
  for (const MutantResult& mutant : result.mutants) {
    const MutantOnSet* verdict = mutant.verdict(set);
    if (mutant.operator_name != entry.name || verdict == nullptr) continue;
    Names parts;
    if (mutant.layer) parts.push_back(*mutant.layer);
    if (!mutant.value.is_null()) parts.push_back(value_text(mutant.value));
    rows.push_back({(parts.empty() ? "mutant" : join_words(parts, ": ")) + entry.unit,
                    mutant.verdict_word(set) + (verdict->predicted ? "*" : ""),
                    verdict_style(mutant, set),
                    fmt::format("{}: mean {}, p {}, effect size {}", mutant.description,
                                format_metric(verdict->sample.mean), report::format_p(verdict->p),
                                format_score(verdict->effect_size)),
                    &verdict->sample});
  }
  return rows;
}

// Longer labels are cut so that they leave room for the bars.
constexpr std::size_t most_label_letters = 28;

Svg draw_sample(const SampleRow& row, const report::Axis& axis, double label_width) {
  Svg svg;
  if (row.label.size() > most_label_letters) {
    svg.add("text",
            {{"class", "ink"},
             {"y", 4},
             {"textLength", label_width},
             {"lengthAdjust", "spacingAndGlyphs"}},
            row.label);
  } else {
    add_text(svg, "ink", label_width, 4, row.label, "end");
  }
  Svg dots;
  std::size_t index = 0;
  for (const double value : report::finite_values(row.sample->values)) {
    // The dots are staggered, so that equal values do not hide each other.
    const double y = 2 * (static_cast<double>(index++ % 5) - 2);
    dots.add("circle", {{"cx", axis.pixel(value)}, {"cy", y}, {"r", 2.2}});
  }
  svg.wrap("g", {{"fill-opacity", 0.4}}, dots);
  if (std::isfinite(row.sample->mean)) {
    svg.add("rect",
            {{"x", axis.pixel(row.sample->mean) - 1.2}, {"y", -8}, {"width", 2.4}, {"height", 16}});
  }
  add_text(svg, "", 460, 4, row.verdict);
  return svg;
}

/// The path is 100 units wide, and its peak is 1 unit high.
std::string density_path(const stats::Beta& fit) {
  std::vector<double> points(50);
  for (std::size_t i = 0; i < points.size(); ++i) points[i] = (static_cast<double>(i) + 0.5) / 50;
  const std::vector<double> densities = fit.densities(points);
  const double peak = std::max(1e-300, std::ranges::max(densities));
  std::string path = fmt::format("M0 0V{:.2f}", -densities.front() / peak);
  for (std::size_t i = 0; i < points.size(); ++i)
    path += fmt::format("L{:.0f} {:.2f}", 100 * points[i], -densities[i] / peak);
  return path + "H100V0Z";
}

struct VectorRow {
  const MutantResult* mutant;
  stats::DVectors vectors;
};

/// Returns the inputs on which any row has a bit, those with the most bits first.
std::vector<std::size_t> inputs_with_bits(const std::vector<VectorRow>& rows) {
  std::vector<std::pair<std::size_t, std::size_t>> bits(rows[0].vectors.published.size());
  for (const VectorRow& row : rows) {
    for (std::size_t i = 0; i < bits.size(); ++i) {
      bits[i].first += row.vectors.corrected[i] ? 1 : 0;
      bits[i].second += row.vectors.published[i] || row.vectors.corrected[i] ? 1 : 0;
    }
  }
  std::vector<std::size_t> inputs;
  for (std::size_t i = 0; i < bits.size(); ++i) {
    if (bits[i].second > 0) inputs.push_back(i);
  }
  std::ranges::stable_sort(inputs, std::greater<>(), [&](std::size_t i) { return bits[i]; });
  return inputs;
}

/// Takes an even sample of `inputs`, and adds to it so that no vector with a bit looks empty.
std::vector<std::size_t> sample_columns(const std::vector<VectorRow>& rows,
                                        const std::vector<std::size_t>& inputs) {
  // With this many columns, each is still three SVG units wide.
  constexpr std::size_t most_columns = 200;
  std::set<std::size_t> positions;
  const std::size_t count = std::min(inputs.size(), most_columns);
  for (std::size_t i = 0; i < count; ++i) positions.insert(i * inputs.size() / count);
  for (const VectorRow& row : rows) {
    for (const stats::DVector* vector : {&row.vectors.corrected, &row.vectors.published}) {
      const auto shows = [&](std::size_t position) { return (*vector)[inputs[position]]; };
      if (std::ranges::any_of(positions, shows)) continue;
      const auto first = std::ranges::find_if(inputs, [&](std::size_t i) { return (*vector)[i]; });
      if (first != inputs.end()) positions.insert(first - inputs.begin());
    }
  }
  std::vector<std::size_t> columns;
  columns.reserve(positions.size());
  for (const std::size_t position : positions) columns.push_back(inputs[position]);
  return columns;
}

/// Strokes each run of set bits, with one unit for a column.
Svg draw_bits(const stats::DVector& vector, const std::vector<std::size_t>& columns,
              std::string_view colour) {
  std::string path;
  for (std::size_t first = 0; first < columns.size(); ++first) {
    std::size_t end = first;
    while (end < columns.size() && vector[columns[end]]) ++end;
    if (end > first) path += fmt::format("M{} 0H{}", first, end);
    first = end;
  }
  return Svg().add("path", {{"class", colour}, {"stroke", "currentColor"}, {"d", path}});
}

}  // namespace

Chart score_chart(const MutationResult& result) {
  // These sizes are in SVG units. `letter_width` is an estimate, since text cannot be measured
  // here.
  constexpr double bar_width = 210;
  const Names sets = result.scored_sets();
  Chart chart{.label = "The scores of each set", .width = 516};
  Svg& svg = chart.drawing;
  const auto add_bar = [&](std::string_view colour, std::optional<double> score,
                           std::string_view name, const std::string& remark) {
    const double y = chart.height;
    svg.add("rect", {{"class", "band"},
                     {"x", 80},
                     {"y", y},
                     {"width", bar_width},
                     {"height", 14},
                     {"opacity", 0.5}});
    svg.add("rect", {{"class", colour},
                     {"x", 80},
                     {"y", y},
                     {"width", bar_width * score.value_or(0)},
                     {"height", 14}});
    add_text(svg, "ink", 88 + bar_width, y + 11,
             fmt::format("{} {}{}", name, format_score(score), remark));
    chart.height += 16;
  };
  for (const std::string& name : sets) {
    const SetResult& set = at_key(result.sets, name);
    add_text(svg, "strong", 0, chart.height + 11, name);
    const std::string repeats =
        set.posterior ? " (repeats: " + interval_text(set.posterior->interval) + ")" : "";
    if (result.test().k_score) {
      add_bar("good", set.k_score, "k-score", repeats);
    } else {
      add_bar("good", set.deepcrime_score, "DeepCrime's score", repeats);
    }
    if (set.d_score) add_bar("pale", set.d_score, "d-score", "");
    if (set.d_score_corrected) add_bar("accent", set.d_score_corrected, "corrected d-score", "");
    chart.height += 8;
  }
  return chart;
}

std::optional<Chart> operator_chart(const MutationResult& result, const OperatorResult& entry,
                                    const std::string& set) {
  constexpr double row_height = 22;
  constexpr double letter_width = 6.6;
  const std::vector<SampleRow> rows = sample_rows(result, entry, set);
  if (rows.size() == 1) return std::nullopt;
  const double low = rows[0].sample->mean - rows[0].sample->deviation;
  const double high = rows[0].sample->mean + rows[0].sample->deviation;
  std::vector<double> shown{low, high};
  std::size_t letters = 0;
  for (const SampleRow& row : rows) {
    std::ranges::copy(report::finite_values(row.sample->values), std::back_inserter(shown));
    letters = std::min(most_label_letters, std::max(letters, row.label.size()));
  }
  const double label_width = std::round(letter_width * static_cast<double>(letters));
  const report::Axis axis(std::ranges::min(shown), std::ranges::max(shown), label_width + 14, 450);
  const double height = row_height * static_cast<double>(rows.size());

  Svg samples;
  std::string trend;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double y = row_height * (static_cast<double>(i) + 0.5);
    add_row(samples, rows[i].style, y, rows[i].tooltip, draw_sample(rows[i], axis, label_width));
    if (std::isfinite(rows[i].sample->mean))
      trend += fmt::format("{},{} ", axis.pixel(rows[i].sample->mean), y);
  }
  Svg svg;
  for (const auto& [x, label] : axis.ticks()) add_tick(svg, x, height, label);
  svg.add("rect", {{"class", "band"},
                   {"x", axis.pixel(low)},
                   {"width", std::max(1.0, std::round(axis.pixel(high) - axis.pixel(low)))},
                   {"height", height}});
  if (entry.ordered) svg.add("polyline", {{"class", "trend"}, {"points", trend}});
  report::Text caption(entry.name, Style::strong);
  if (!at_key(entry.sets, set).reversals.empty())
    caption = caption + report::Text(" · kills are not monotone", Style::bad);
  return Chart{caption + report::Text("\n" + entry.meaning, Style::faint),
               result.subject.metric_label + " of each mutant of " + entry.name, 516, height + 20,
               svg.append(samples)};
}

std::optional<Chart> posterior_chart(const MutationResult& result) {
  // These styles follow the order of Likelihood.
  constexpr std::array styles{Style::bad, Style::faint, Style::good};
  Svg rows;
  double height = 0;
  for (const MutantResult* mutant : result.control_and_mutants()) {
    const MutantOnSet* verdict = mutant->verdict();
    if (verdict == nullptr || !verdict->posterior) continue;
    const MutantPosterior& posterior = *verdict->posterior;
    Svg shapes;
    shapes.add("path", {{"opacity", 0.35}, {"d", density_path({posterior.alpha, posterior.beta})}});
    shapes.add("path",
               {{"d", fmt::format("M{0:.1f} 0H{1:.1f}v.12H{0:.1f}ZM{2:.1f} .2h.25v-.8h-.5v.8Z",
                                  100 * posterior.interval[0], 100 * posterior.interval[1],
                                  100 * posterior.mean)}});
    Svg row;
    add_text(row, "ink", 320, -2, short_id(mutant->id), "end");
    row.wrap("g", {{"transform", "translate(330) scale(4.2 14)"}}, shapes);
    add_text(row, "ink", 764, -2,
             format_score(posterior.mean) + " (" + interval_text(posterior.interval) + ")");
    add_text(row, "", 876, -2, likelihood_text(posterior.verdict));
    height += 18;
    add_row(rows, styles.at(static_cast<std::size_t>(posterior.verdict)), height - 1,
            mutant->description + ": ratio " + report::format_ratio(posterior.ratio), row);
  }
  if (height == 0) return std::nullopt;
  Svg svg;
  for (const double tick : {0.0, 0.25, 0.5, 0.75, 1.0})
    add_tick(svg, 330 + (420 * tick), height + 4, format_number(tick));
  return Chart{{},
               "Kill probability of each mutant",
               980,
               height + 24,
               svg.append(rows),
               Chart::Width::wide};
}

std::optional<Chart> d_vector_chart(const MutationResult& result, const std::string& set) {
  const std::size_t size = at_key(result.sets, set).inputs;
  std::vector<VectorRow> rows;
  for (const MutantResult* mutant : result.control_and_mutants()) {
    const MutantOnSet* verdict = mutant->verdict(set);
    if (verdict == nullptr || !verdict->d_vector) continue;
    stats::DVector published = stats::from_hex(*verdict->d_vector, size);
    stats::DVector corrected = stats::from_hex(verdict->d_vector_corrected.value_or(""), size);
    rows.push_back({mutant, {std::move(published), std::move(corrected)}});
  }
  if (rows.empty()) return std::nullopt;
  const std::vector<std::size_t> inputs = inputs_with_bits(rows);
  const std::vector<std::size_t> columns = sample_columns(rows, inputs);
  const std::string stretch = fmt::format("translate(330) scale({:g} 1)",
                                          600 / std::max(1.0, static_cast<double>(columns.size())));
  Svg svg;
  add_text(svg, "faint", 975, 10, "bits", "end");
  add_text(svg, "faint", 1038, 10, "corrected", "end");
  double y = 9;
  for (const auto& [mutant, vectors] : rows) {
    Svg row;
    add_text(row, "", 320, 4, short_id(mutant->id), "end");
    row.add("rect", {{"class", "band"},
                     {"x", 330},
                     {"y", -5.5},
                     {"width", 600},
                     {"height", 11},
                     {"opacity", 0.35}});
    row.wrap("g", {{"stroke-width", 11}, {"transform", stretch}},
             draw_bits(vectors.published, columns, "pale")
                 .append(draw_bits(vectors.corrected, columns, "accent")));
    add_text(row, "ink", 975, 4, std::to_string(std::ranges::count(vectors.published, true)),
             "end");
    add_text(row, "ink", 1038, 4, std::to_string(std::ranges::count(vectors.corrected, true)),
             "end");
    y += 13;
    add_row(svg, verdict_style(*mutant, set), y,
            mutant->description + ": " + mutant->verdict_word(set), row);
  }
  const std::string caption = fmt::format(
      "{} of {} tell some model from the original{}.", inputs.size(), count_of(size, "input"),
      inputs.size() > columns.size()
          ? fmt::format("; an even sample of {} is drawn", columns.size())
          : "");
  return Chart{{caption, Style::faint}, "d-vectors", 1040, y + 9, svg, Chart::Width::wide};
}

Style verdict_style(const MutantResult& mutant, const std::string& set) {
  const MutantOnSet* verdict = mutant.verdict(set);
  if (verdict == nullptr) return is_failure(mutant.status) ? Style::bad : Style::faint;
  if (verdict->killed) return Style::good;
  return verdict->better == true ? Style::better : Style::bad;
}

std::string interval_text(const std::array<double, 2>& interval) {
  return format_score(interval[0]) + " to " + format_score(interval[1]);
}

std::string likelihood_text(stats::Likelihood likelihood) {
  std::string words = enum_name(likelihood);
  std::ranges::replace(words, '_', ' ');
  return words;
}

}  // namespace deepassay::mutation
