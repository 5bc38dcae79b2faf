#include <fmt/ranges.h>

#include <cmath>

#include "app/study/presentation.hpp"
#include "formats/bytes.hpp"

namespace deepassay::study {
namespace {

using report::Panel;
using report::Point;
using report::series_colours;

// A larger figure could not be read on a page.
constexpr std::size_t most_rows = 80;
constexpr std::size_t most_panels = 6;

struct FigureMark {
  std::size_t row = 0;
  std::size_t series = 0;
  double value = NAN;
  double deviation = 0;
  double published = NAN;
};

std::size_t place_of(Names& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
  return std::ranges::find(names, name) - names.begin();
}

class TableFigure {
 public:
  explicit TableFigure(const SummaryTable& table) : table_(table) {
    for (const SummaryRow& row : table.rows) {
      for (std::size_t column = 0; column < row.cells.size(); ++column)
        add_mark(row.cells[column], table.columns[column]);
      rows_.push_back(fmt::format("{}", fmt::join(row.levels, " ")));
      positions_.push_back(parse_number(rows_.back()).value_or(NAN));
    }
    has_lines_ = table.figure == FigureStyle::lines &&
                 std::ranges::all_of(positions_, [](double x) { return std::isfinite(x); });
  }

  std::optional<report::Figure> make() const {
    if (marks_.empty() || rows_.size() > most_rows || measures_.size() > most_panels ||
        series_.size() > series_colours.size())
      return std::nullopt;
    const auto longest = std::ranges::max(rows_, {}, &std::string::size).size();
    const double margin = has_lines_ ? 20 : 30 + (7 * static_cast<double>(longest));
    const double row_height = 14 + (5 * static_cast<double>(series_.size()));
    const double bottom =
        70 + (has_lines_ ? 260 : row_height * static_cast<double>(rows_.size() + 1));
    const double pitch =
        std::max(has_lines_ ? 340.0 : 250.0, 520 / static_cast<double>(measures_.size()));
    report::Figure figure{
        .height = static_cast<int>(bottom) + 62, .title = table_.title, .subtitle = subtitle()};
    double left = margin;
    for (std::size_t panel = 0; panel < measures_.size(); ++panel, left += pitch) {
      figure.panels.push_back(
          draw(panel, {left + (has_lines_ ? 60 : 0), left + pitch - 30}, {70, bottom}));
    }
    figure.width =
        std::max(static_cast<int>(left), 30 + (11 * static_cast<int>(figure.title.size())));
    for (std::size_t i = 0; i < series_.size(); ++i) {
      if (!series_[i].empty()) figure.legend.emplace_back(series_[i], series_colours.at(i));
    }
    return figure;
  }

 private:
  void add_mark(const SummaryCell& cell, const SummaryColumn& column) {
    FigureMark mark{.row = rows_.size(),
                    .value = cell.value.value_or(NAN),
                    .published = parse_number(cell.published.value_or("")).value_or(NAN)};
    if (!std::isfinite(mark.value) && !std::isfinite(mark.published)) return;
    const double deviation = cell.deviation.value_or(0);
    if (table_.summary == SummaryStatistic::mean_sd && std::isfinite(deviation))
      mark.deviation = deviation;
    mark.series = place_of(series_, column.series);
    const Names& all = table_.measures;
    marks_[place_of(measures_, all.size() == 1 ? all[0] : column.measure)].push_back(mark);
    has_published_ = has_published_ || std::isfinite(mark.published);
  }

  std::string subtitle() const {
    const Names& factors = table_.row_factors;
    std::string text = has_lines_ || factors.empty() ? "" : "By " + join_words(factors) + ". ";
    if (table_.summary == SummaryStatistic::mean_sd) text += "Bars are standard deviations. ";
    return text + (has_published_ ? "Rings are published figures." : "");
  }

  stats::Interval range_of(std::size_t panel) const {
    stats::Interval range{HUGE_VAL, -HUGE_VAL};
    for (const FigureMark& mark : marks_.at(panel)) {
      for (const double value :
           {mark.value - mark.deviation, mark.value + mark.deviation, mark.published}) {
        if (std::isfinite(value)) range = {std::min(range.low, value), std::max(range.high, value)};
      }
    }
    return range;
  }

  Panel::Frame frame_of(std::size_t panel) const {
    if (has_lines_) {
      return {.x_range = {std::ranges::min(positions_), std::ranges::max(positions_)},
              .y_range = range_of(panel),
              .x_label = table_.row_factors.at(0),
              .y_label = measures_[panel]};
    }
    return {.x_range = range_of(panel),
            .y_range = {-0.4, static_cast<double>(rows_.size()) - 0.6},
            .x_label = measures_[panel],
            .y_names = panel == 0 ? Names(rows_.rbegin(), rows_.rend()) : Names(rows_.size())};
  }

  Point point_of(const FigureMark& mark, double value) const {
    if (has_lines_) return {positions_[mark.row], value};
    // A row's series lie under one another, so that equal values do not hide each other.
    const double offset =
        (static_cast<double>(mark.series) + 0.5) / static_cast<double>(series_.size());
    return {value, static_cast<double>(rows_.size() - 1 - mark.row) + (0.7 * (0.5 - offset))};
  }

  Panel draw(std::size_t index, stats::Interval across, stats::Interval down) const {
    Panel::Frame frame = frame_of(index);
    frame.across = across;
    frame.down = down;
    Panel panel(frame);
    for (const FigureMark& mark : marks_.at(index)) {
      if (!std::isfinite(mark.published)) continue;
      panel.dot(point_of(mark, mark.published),
                {.colour = series_colours.at(mark.series), .width = 11});
      panel.dot(point_of(mark, mark.published), {.colour = "#fff", .width = 8});
    }
    std::map<std::size_t, std::vector<Point>> lines;
    for (const FigureMark& mark : marks_.at(index)) {
      if (!std::isfinite(mark.value)) continue;
      const std::string_view colour = series_colours.at(mark.series);
      panel.line(std::array{point_of(mark, mark.value - mark.deviation),
                            point_of(mark, mark.value + mark.deviation)},
                 {colour});
      panel.dot(lines[mark.series].emplace_back(point_of(mark, mark.value)),
                {.colour = colour, .width = 7});
    }
    for (auto& [series, points] : lines) {
      std::ranges::sort(points, {}, &Point::x);
      if (has_lines_) panel.line(points, {series_colours.at(series)});
    }
    return panel;
  }

  const SummaryTable& table_;
  Names rows_;
  /// Each entry is a row's label as a number, or NaN if the label is not numeric.
  std::vector<double> positions_;
  Names measures_;
  Names series_;
  std::map<std::size_t, std::vector<FigureMark>> marks_;
  bool has_lines_ = false;
  bool has_published_ = false;
};

}  // namespace

std::optional<report::Figure> table_figure(const SummaryTable& table) {
  return table.figure == FigureStyle::none ? std::nullopt : TableFigure(table).make();
}

}  // namespace deepassay::study
