#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/findings.hpp"
#include "report/generation.hpp"
#include "report/table.hpp"

namespace deepassay::report {
namespace {

std::string percent(const Json& share) {
  const double value = 100 * number_from(share);
  return value > 0 && value < 1 ? fmt::format("{:.1f}%", value) : fmt::format("{:.0f}%", value);
}

std::string counted(const Json& count, std::string_view noun) {
  return count_of(count.get<std::size_t>(), noun);
}

std::string file_lines(const Json& result) {
  if (!result.contains("failures_file") || result.value("close", 1) == 0) return "";
  std::string lines = fmt::format("Failures: {}, and a table beside it\n",
                                  printable(text_of(result.at("failures_file"))));
  if (!result.at("images_folder").is_null())
    lines += fmt::format("Images: {}\n", printable(text_of(result.at("images_folder"))));
  return lines;
}

/// The count of inputs in each cell, with the first feature from left to right.
std::string sketch(const Json& result, const Json& map) {
  const Json& features = result.at("features");
  Names rows(features.at(1).at("ranges").size(),
             std::string(2 * features.at(0).at("ranges").size(), ' '));
  for (const Json& cell : map.at("cells")) {
    char mark = cell.at("thin") == true ? '.' : 'o';
    if (cell.at("failures") > 0) mark = cell.at("shade") == "dark" ? '#' : '+';
    rows.at(cell.at("cell").at(1)).at(2 * cell.at("cell").at(0).get<std::size_t>()) = mark;
  }
  std::string text;
  for (std::size_t row = rows.size(); row-- > 0;)
    text += fmt::format("  {:>3} |{}|\n", row, rows[row]);
  text += "       ";
  for (std::size_t column = 0; column < features.at(0).at("ranges").size(); column += 5)
    text += fmt::format("{:<10}", column);
  text.erase(text.find_last_not_of(' ') + 1);
  return fmt::format(
      "{}\n  Across: {}.{} [#] over 80% fail  [+] some fail  [o] none fails  [.] thin\n", text,
      printable(text_of(features.at(0).at("name"))),
      MapWords(result).has_two_features()
          ? fmt::format(" Up: {}.", printable(text_of(features.at(1).at("name"))))
          : "");
}

}  // namespace

std::string MapWords::range(std::size_t axis, std::size_t index) const {
  const Json& feature = result_.at("features").at(axis);
  if (!feature.at("levels").empty()) return feature.at("levels").at(index);
  const double low = feature.at("ranges").at(index).at(0);
  const double high = feature.at("ranges").at(index).at(1);
  if (low > high) return "none";
  const auto shown = [&](double value) {
    if (feature.at("whole") == true) return fmt::format("{:.0f}", value + 0.0);
    // Enough digits to tell the two ends apart.
    int digits = 3;
    while (digits < 15 && (std::max(-low, high) >= std::pow(10, digits) ||
                           std::max(-low, high) > (high - low) * std::pow(10, digits - 1)))
      ++digits;
    return fmt::format("{:.{}g}", value, low == high ? 6 : digits);
  };
  return low == high ? shown(low) : fmt::format("{} to {}", shown(low), shown(high));
}

std::string MapWords::index(const Json& cell) const {
  return has_two_features() ? fmt::format("{},{}", text_of(cell.at(0)), text_of(cell.at(1)))
                            : text_of(cell.at(0));
}

std::string MapWords::place(const Json& cell) const {
  Names parts;
  for (std::size_t axis = 0; axis < (has_two_features() ? 2U : 1U); ++axis)
    parts.push_back(fmt::format("{} {}", text_of(result_.at("features").at(axis).at("name")),
                                range(axis, cell.at(axis))));
  return join_words(parts, ", ");
}

std::string MapWords::label(const Json& values) const {
  if (!result_.at("classes").empty())
    return result_.at("classes").at(values.at(0).get<std::size_t>());
  Names numbers;
  for (const Json& value : values) numbers.push_back(format_metric(value));
  return join_words(numbers, ", ");
}

std::string MapWords::summary() const {
  const Json& map = result_.at("map");
  const Json& features = result_.at("features");
  const Json& threshold = result_.at("settings").at("threshold");
  std::string text = fmt::format(
      "The model fails on {} of {} of {}the set {}{}. The inputs fill {} of {} cells.",
      text_of(map.at("failures")), counted(map.at("inputs"), "input"),
      result_.at("class").is_null()
          ? ""
          : fmt::format("class {} in ", quote(label(Json::array({result_.at("class")})))),
      quote(text_of(result_.at("settings").at("set"))),
      threshold.is_null() ? "" : ", by erring more than " + format_metric(threshold),
      map.at("cells").size(),
      features.at(0).at("ranges").size() * features.at(1).at("ranges").size());
  if (map.at("outside") > 0)
    text += fmt::format(" Left out, for a value that is missing or beyond the bounds: {}, with {}.",
                        counted(map.at("outside"), "input"),
                        counted(map.at("outside_failures"), "failure"));
  return text;
}

std::vector<const Json*> MapWords::worst_cells(const Json& map, std::size_t most) {
  std::vector<const Json*> cells;
  for (const Json& cell : map.at("cells")) {
    if (cell.at("failures") > 0) cells.push_back(&cell);
  }
  std::ranges::stable_sort(cells, std::greater<>(), [](const Json* cell) {
    return number_from(cell->at("interval").at(0));
  });
  cells.resize(std::min(cells.size(), most));
  return cells;
}

std::vector<const Json*> MapWords::suggested_targets() const {
  std::vector<const Json*> cells;
  if (result_.at("settings").at("domain").is_null()) return cells;
  for (const Json& cell : result_.at("suggested_targets")) cells.push_back(&cell);
  return cells;
}

std::string MapWords::map_headline() const {
  const std::vector<const Json*> worst = worst_cells(result_.at("map"), 1);
  if (worst.empty()) return "The model fails in none of the map's cells.";
  const double usual_rate =
      number_from(result_.at("map").at("failures")) / number_from(result_.at("map").at("inputs"));
  const bool may_be_chance =
      worst[0]->at("failures") < 5 || number_from(worst[0]->at("interval").at(0)) <= usual_rate;
  return fmt::format("The clearest weak spot is {}, where the model fails on {} of {}{}.",
                     place(worst[0]->at("cell")), text_of(worst[0]->at("failures")),
                     counted(worst[0]->at("inputs"), "input"),
                     may_be_chance ? ", which may be chance" : "");
}

std::string MapWords::exploration() const {
  const Json& found = result_.at("exploration");
  return fmt::format("In {}, {} reached {} and kept {}.{}",
                     counted(found.at("evaluations"), "evaluation"), text_of(found.at("search")),
                     count_of(found.at("map").at("cells").size(), "cell"),
                     counted(found.at("failing_elites"), "failure"),
                     found.at("ended") == "interrupted" ? " It was interrupted." : "");
}

std::string MapWords::generation_headline() const {
  const std::string start =
      result_.at("interrupted") == true ? "Interrupted, so any later targets were skipped. " : "";
  const std::string targets = result_.at("targets").size() == 1
                                  ? "the target"
                                  : count_of(result_.at("targets").size(), "target");
  if (result_.at("close") == 0)
    return fmt::format("{}No failing input was found on or next to {}.", start, targets);
  return fmt::format("{}Found {} for {}: {} on target and {} one cell away.", start,
                     counted(result_.at("close"), "new failing input"), targets,
                     text_of(result_.at("on_target")),
                     result_.at("close").get<int>() - result_.at("on_target").get<int>());
}

std::string MapWords::target_title(const Json& target) const {
  return fmt::format("Cell {}: {}", index(target.at("cell")), place(target.at("cell")));
}

std::string MapWords::outcome(const Json& target) {
  const Json& before = target.at("before");
  const Json& search = target.at("searches").at(0);
  std::string text =
      before.at("inputs") == 0
          ? "The set has no input there. "
          : fmt::format("The set has {} there, with {}. ", counted(before.at("inputs"), "input"),
                        counted(before.at("failures"), "failure"));
  if (target.at("close") > 0) {
    text += fmt::format(
        "Kept {} from {}, {} in the cell itself.", counted(target.at("close"), "failure"),
        counted(search.at("distinct_seeds"), "seed"), text_of(target.at("on_target")));
  } else {
    text += "No failure was found.";
  }
  if (search.at("nearest").is_null() && search.at("ended") == "exhausted")
    return text + " The model fails on every seed once it is traced; try --domain photos.";
  if (search.at("nearest").is_number() && search.at("nearest") > 0)
    text +=
        " The target was not reached; it may need a larger budget, or lie beyond what the guards "
        "allow.";
  if (search.at("ended") == "exhausted")
    text += " The search ended early, since the seeds allow no more changes.";
  const auto doubted = std::ranges::count_if(
      target.at("failures"), [](const Json& failure) { return failure.at("doubted") == true; });
  if (doubted > 0)
    text += fmt::format(" A second classifier doubts the label of {} of them; see the gallery.",
                        doubted);
  return text;
}

std::vector<Names> MapWords::cell_table(const std::vector<const Json*>& cells) const {
  std::vector<Names> rows{
      {"Cell", "Values", "Shade", "Inputs", "Failures", "Rate", "95% interval"}};
  for (const Json* cell : cells) {
    const Json& interval = cell->at("interval");
    rows.push_back({index(cell->at("cell")), place(cell->at("cell")), cell->at("shade"),
                    text_of(cell->at("inputs")), text_of(cell->at("failures")),
                    interval.is_null() ? "-" : percent(cell->at("rate")),
                    interval.is_null() ? "-"
                                       : fmt::format("{} to {}", percent(interval.at(0)),
                                                     percent(interval.at(1)))});
  }
  return rows;
}

std::vector<Names> MapWords::search_table(const Json& target) {
  std::vector<Names> rows{{"Search", "Close (TC)", "On target (TT)", "TCD", "TTD", "Seeds",
                           "Evaluations", "Time", "In the model"}};
  for (const Json& search : target.at("searches")) {
    const double model = search.at("timing").at("model_seconds");
    const double rest = search.at("timing").at("search_seconds");
    rows.push_back({search.at("search"), text_of(search.at("close")),
                    text_of(search.at("on_target")), format_score(search.at("close_diversity")),
                    format_score(search.at("on_target_diversity")),
                    text_of(search.at("distinct_seeds")), text_of(search.at("evaluations")),
                    format_duration(search.at("timing").at("seconds")),
                    percent(model / std::max(model + rest, 1e-9))});
  }
  // Alone, a search occupies all of its own clusters.
  if (rows.size() == 2) {
    for (Names& row : rows) row.erase(row.begin() + 3, row.begin() + 5);
  }
  return rows;
}

std::string map_text(const Json& result) {
  const MapWords words(result);
  std::string text = fmt::format("{}\n\n{}\n{}\n", printable(words.summary()),
                                 sketch(result, result.at("map")), printable(words.map_headline()));
  const std::vector<const Json*> worst = MapWords::worst_cells(result.at("map"), 5);
  if (!worst.empty()) text += text_table(words.cell_table(worst), "<<<>>>>");
  if (!result.at("exploration").is_null())
    text += fmt::format("\n{}\n\n{}", words.exploration(),
                        sketch(result, result.at("exploration").at("map")));
  if (!words.suggested_targets().empty())
    text += "\nCells for 'deepassay generate --target', with the same class and features:\n" +
            text_table(words.cell_table(words.suggested_targets()), "<<<>>>>");
  return text + "\n" + file_lines(result);
}

std::string generation_text(const Json& result) {
  const MapWords words(result);
  std::string text = printable(words.summary()) + "\n";
  for (const Json& target : result.at("targets")) {
    const std::vector<Names> table = MapWords::search_table(target);
    text += fmt::format("\n{}\n{}\n{}", printable(words.target_title(target)),
                        MapWords::outcome(target),
                        text_table(table, "<" + std::string(table[0].size() - 1, '>')));
  }
  return fmt::format("{}\n{}\n{}", text, words.generation_headline(), file_lines(result));
}

}  // namespace deepassay::report
