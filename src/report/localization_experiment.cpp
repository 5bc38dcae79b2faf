#include <fmt/format.h>

#include <algorithm>

#include "embedded/experiment_page.hpp"
#include "report/findings.hpp"
#include "report/localization.hpp"
#include "report/page.hpp"
#include "report/table.hpp"

namespace deepassay::report {
namespace {

struct Part {
  std::string title;
  std::vector<Names> rows;
};

struct Section {
  std::string title;
  std::string text;
  std::vector<Part> parts;
};

std::string top_text(const Json& entry) {
  return entry.at("top") == -1 ? "all" : text_of(entry.at("top"));
}

/// A row for each k and a column for each formula.
template <class Cell>
std::vector<Names> by_top_and_formula(const Json& entries, const Cell& cell) {
  std::vector<Names> rows{{"k"}};
  for (const Json& entry : entries) {
    if (rows[0].back() != text_of(entry.at("formula"))) rows[0].push_back(entry.at("formula"));
    const std::string top = top_text(entry);
    auto row = std::ranges::find_if(rows, [&](const Names& cells) { return cells[0] == top; });
    if (row == rows.end()) row = rows.insert(row, {top});
    row->push_back(cell(entry));
  }
  return rows;
}

std::string overlap_cell(const Json& series) {
  const Json& overlap = series.at("overlap");
  if (overlap.at("mean").is_null()) return "-";
  return fmt::format("{} ± {} ({} to {})", format_score(overlap.at("mean")),
                     format_score(overlap.at("deviation")), format_number(overlap.at("min")),
                     format_number(overlap.at("max")));
}

std::string test_cell(const Json& test) {
  return fmt::format("{:.1f} / {:.1f}, p {}{}, d {}", number_from(test.at("class_kinds")),
                     number_from(test.at("pair_kinds")), format_p(test.at("p")),
                     test.at("significant") == true ? "*" : "",
                     format_score(test.at("effect_size")));
}

std::vector<Section> sections_of(const Json& result) {
  Section overlap{"Do the suspects differ?",
                  "Suspects that a pair shares with its class: mean, deviation and range."};
  Section strength{"Are the synthesised inputs adversarial?",
                   "Their mean loss / accuracy. A lower accuracy is more adversarial."};
  for (const Json& network : result.at("networks")) {
    const std::string name = network.at("name");
    overlap.parts.push_back(Part{name, by_top_and_formula(network.at("series"), overlap_cell)});
    for (const char* granularity : {"classes", "pairs"}) {
      const auto cell = [&](const Json& series) {
        return format_score(series.at(granularity).at("loss")) + " / " +
               format_score(series.at(granularity).at("accuracy"));
      };
      strength.parts.push_back(Part{fmt::format("{}, by {}", name, granularity),
                                    by_top_and_formula(network.at("series"), cell)});
    }
  }
  Section kinds{"Do pairs give more kinds of error?",
                "Wrong classes reached from a class, by its own run / by the runs of its pairs, "
                "with Wilcoxon's signed-rank test (* is p < 0.05) and Cohen's d."};
  if (result.at("settings").at("compat") != "deepfault")
    kinds.text += " A pair without failing inputs has no run, which counts against the pairs.";
  kinds.parts.push_back(Part{"All networks", by_top_and_formula(result.at("tests"), test_cell)});
  return {overlap, strength, kinds};
}

std::string headline_of(const Json& result) {
  return fmt::format("{} on {}", count_of(result.at("runs"), "run"),
                     count_of(result.at("networks").size(), "network"));
}

Json count_table(const std::string& caption, const Json& network, const Json& counts, double most) {
  const HeatTable table{caption, "", network.at("classes"), network.at("classes"),
                        [&](std::size_t row, std::size_t column) -> HeatCell {
                          const Json& count = counts.at(row).at(column);
                          if (count.is_null()) return {};
                          return {text_of(count), number_from(count) / most};
                        }};
  return table.json();
}

Json maps_of(const Json& result) {
  const double seeds = result.at("settings").at("seed_inputs");
  Json maps = Json::array();
  for (const Json& network : result.at("networks")) {
    for (const Json& series : network.at("series")) {
      const Json tables{
          count_table("Suspects shared with the class", network, series.at("overlap").at("table"),
                      std::max(1.0, number_from(series.at("top")))),
          count_table("Errors from the class's run", network, series.at("classes").at("errors"),
                      seeds),
          count_table("Hits of each pair's own run", network, series.at("pairs").at("errors"),
                      seeds)};
      maps.push_back({{"title", fmt::format("{}, {}, k = {}", text_of(network.at("name")),
                                            text_of(series.at("formula")), top_text(series))},
                      {"open", maps.empty()},
                      {"tables", tables}});
    }
  }
  return maps;
}

}  // namespace

std::string experiment_text(const Json& result) {
  std::string text = headline_of(result) + ".\n";
  for (const Section& section : sections_of(result)) {
    text += fmt::format("\n{} {}\n", section.title, section.text);
    for (const auto& [title, rows] : section.parts)
      text += printable(title) + ":\n" + text_table(rows, std::string(rows[0].size(), '>'));
  }
  return text + fmt::format("\nEvery run: {}\n", printable(text_of(result.at("runs_file"))));
}

std::string experiment_html(const Json& result) {
  const Json& settings = result.at("settings");
  Json page{{"version", result.at("deepassay_version")},
            {"headline", headline_of(result)},
            {"summary",
             fmt::format("The set '{}', {} for each pair, step {}, distance {}, star {}.",
                         text_of(settings.at("set")), count_of(settings.at("seed_inputs"), "seed"),
                         format_number(settings.at("step")), format_number(settings.at("distance")),
                         format_number(settings.at("star")))},
            {"maps", maps_of(result)}};
  for (const Section& section : sections_of(result)) {
    Json tables = Json::array();
    for (const auto& [title, rows] : section.parts)
      tables.push_back({{"title", title}, {"rows", rows}});
    page["sections"].push_back(
        {{"title", section.title}, {"text", section.text}, {"tables", tables}});
  }
  return render_page("localization experiment", embedded::experiment_page, std::move(page));
}

}  // namespace deepassay::report
