#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "embedded/feature_map.hpp"
#include "embedded/generation_page.hpp"
#include "report/charts.hpp"
#include "report/findings.hpp"
#include "report/generation.hpp"
#include "report/page.hpp"

namespace deepassay::report {
namespace {

/// In the units of the drawing.
constexpr double map_side = 400;
constexpr std::size_t most_labels = 13;
constexpr std::size_t longest_label = 14;

/// Even one failure in a large cell shows.
std::string heat_of(double rate) { return heat_text(rate == 0 ? 0 : 0.2 + (0.8 * rate)); }

std::string shortened(std::string text) {
  if (text.size() <= longest_label) return text;
  std::size_t length = longest_label - 1;
  while (length > 0 && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) --length;
  return text.substr(0, length) + "…";
}

Json axis_labels(const Json& result, std::size_t axis, double step) {
  const std::size_t cells = result.at("features").at(axis).at("ranges").size();
  const bool is_category = !result.at("features").at(axis).at("levels").empty();
  const std::size_t most = is_category ? 3 * most_labels : most_labels;
  Json labels = Json::array();
  for (std::size_t cell = 0; cell < cells; cell += (cells + most - 1) / most) {
    const std::string range = MapWords(result).range(axis, cell);
    const double place = (static_cast<double>(axis == 0 ? cell : cells - 1 - cell) + 0.5) * step;
    labels.push_back({{"at", place},
                      {"index", cell},
                      {"text", shortened(is_category ? range : range.substr(0, range.find(' ')))}});
  }
  return labels;
}

/// A square for each cell: the larger the more inputs it has, and the redder the more of them fail.
Json drawn_map(const Json& result, const Json& map, std::string_view caption, const Json& marked) {
  const MapWords words(result);
  const Json& features = result.at("features");
  const auto rows = static_cast<double>(features.at(1).at("ranges").size());
  const double width = map_side / static_cast<double>(features.at(0).at("ranges").size());
  const double height = std::min(map_side / rows, 60.0);
  const auto box = [&](const Json& cell, double size) {
    return Json{{"x", (number_from(cell.at(0)) + ((1 - size) / 2)) * width},
                {"y", (rows - 1 - number_from(cell.at(1)) + ((1 - size) / 2)) * height},
                {"width", size * width},
                {"height", size * height}};
  };
  Json drawing{{"caption", caption},
               {"across", features.at(0).at("name")},
               {"up", features.at(1).at("name")},
               {"height", rows * height},
               {"columns", axis_labels(result, 0, width)},
               {"rows", words.has_two_features() ? axis_labels(result, 1, height) : Json::array()},
               {"cells", Json::array()},
               {"marks", Json::array()}};
  double most = 2;
  for (const Json& cell : map.at("cells")) most = std::max(most, number_from(cell.at("inputs")));
  for (const Json& cell : map.at("cells")) {
    const Names row = words.cell_table({&cell})[1];
    Json square = box(cell.at("cell"),
                      0.4 + (0.52 * std::log(number_from(cell.at("inputs"))) / std::log(most)));
    square.update({{"heat", heat_of(cell.at("rate"))},
                   {"highlighted", cell.at("highlighted")},
                   {"title", fmt::format("Cell {}: {}. {} of {} fail: {} ({})", row[0], row[1],
                                         row[4], row[3], row[5], row[6])}});
    drawing["cells"].push_back(std::move(square));
  }
  for (const Json& target : marked) drawing["marks"].push_back(box(target.at("cell"), 1.1));
  return drawing;
}

/// Long runs of unchanged words are cut to their ends.
Json shown_difference(Json runs) {
  constexpr std::size_t context = 60;
  for (Json& run : runs) {
    const std::string text = run.at("text");
    if (run.at("change") != "kept" || text.size() < 4 * context) continue;
    const std::size_t head = text.find(' ', context);
    const std::size_t tail = text.rfind(' ', text.size() - context);
    if (tail != std::string::npos && head < tail)
      run["text"] = text.substr(0, head) + " […]" + text.substr(tail);
  }
  return runs;
}

Json gallery_of(const Json& result, const Json& failures) {
  const MapWords words(result);
  Json gallery{{"images", Json::array()}, {"texts", Json::array()}};
  for (Json failure : failures) {
    failure["fails"] = true;
    failure["caption"] = fmt::format("{}, predicted {}", words.label(failure.at("target")),
                                     words.label(failure.at("prediction")));
    failure["note"] = fmt::format(
        "row {}, {}{}", text_of(failure.at("seed_row")),
        failure.at("cell").is_null() ? "off the map" : "cell " + words.index(failure.at("cell")),
        failure.at("doubted") == true ? "; label doubted" : "");
    const bool is_text = failure.contains("difference");
    if (is_text) failure["difference"] = shown_difference(failure.at("difference"));
    gallery[is_text ? "texts" : "images"].push_back(std::move(failure));
  }
  return gallery;
}

Json drawn_layout(const Json& target) {
  constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#8b5fbf"};
  Json drawing{{"dots", Json::array()}, {"legend", Json::array()}};
  std::vector<double> xs;
  std::vector<double> ys;
  for (const Json& point : target.at("layout")) {
    xs.push_back(point.at("x"));
    ys.push_back(point.at("y"));
  }
  if (xs.size() < 4) return drawing;
  const Axis across(std::ranges::min(xs), std::ranges::max(xs), 0, 360);
  const Axis down(std::ranges::min(ys), std::ranges::max(ys), 0, 220);
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const std::size_t search = target.at("layout").at(i).at("search");
    drawing["dots"].push_back({{"x", across.pixel(xs[i])},
                               {"y", down.pixel(ys[i])},
                               {"colour", colours.at(search % colours.size())}});
  }
  for (const Json& search : target.at("searches"))
    drawing["legend"].push_back(
        {{"name", search.at("search")},
         {"colour", colours.at(drawing["legend"].size() % colours.size())}});
  return drawing;
}

std::string page_of(const Json& result, std::string_view title, Json page) {
  Names meanings;
  for (const Json& feature : result.at("features")) {
    if (!text_of(feature.at("name")).empty())
      meanings.push_back(
          fmt::format("{}: {}", text_of(feature.at("name")), text_of(feature.at("meaning"))));
  }
  page.update({{"version", result.at("deepassay_version")},
               {"summary", MapWords(result).summary()},
               {"meanings", join_words(meanings, "; ")},
               {"guards", result.at("settings").at("guards")}});
  page["has_targets"] = !page.at("maps").back().at("marks").empty();
  for (const int percent : {0, 5, 25, 50, 75, 100})
    page["scale"].push_back(
        {{"name", fmt::format("{}%", percent)}, {"heat", heat_of(percent / 100.0)}});
  return render_page(title, embedded::generation_page, std::move(page),
                     {{"feature_map", embedded::feature_map}});
}

Json section(std::string_view title, const std::string& text, const std::vector<Names>& table,
             const Json& gallery = nullptr) {
  return {
      {"title", title}, {"text", text}, {"table", table}, {"found", gallery}, {"layout", nullptr}};
}

}  // namespace

std::string map_html(const Json& result) {
  const MapWords words(result);
  const Json& exploration = result.at("exploration");
  const Json marks =
      words.suggested_targets().empty() ? Json::array() : result.at("suggested_targets");
  Json page{{"headline", words.map_headline()}, {"sections", Json::array()}};
  page["maps"].push_back(drawn_map(result, result.at("map"), "The set",
                                   exploration.is_null() ? marks : Json::array()));
  if (const std::vector<const Json*> worst = MapWords::worst_cells(result.at("map"), 20);
      !worst.empty())
    page["sections"].push_back(
        section("Where it fails", "The cells are in the order of the lower end of their interval.",
                words.cell_table(worst)));
  if (!marks.empty()) {
    page["sections"].push_back(section(
        "Targets", "Give one to 'deepassay generate --target', with the same class and features.",
        words.cell_table(words.suggested_targets())));
  }
  if (!exploration.is_null()) {
    page["maps"].push_back(
        drawn_map(result, exploration.at("map"), "All inputs that the exploration made", marks));
    page["sections"].push_back(
        section("Exploration",
                words.exploration() +
                    " It seeks failures, so its rates are higher than those of real data.",
                {}, gallery_of(result, exploration.at("failures"))));
  }
  return page_of(result, "feature map", std::move(page));
}

std::string generation_html(const Json& result) {
  const MapWords words(result);
  const Json& targets = result.at("targets");
  Json page{{"headline", words.generation_headline()},
            {"maps",
             {drawn_map(result, result.at("map"), "Before: the set", targets),
              drawn_map(result, result.at("map_after"), "After: with the new failures", targets)}}};
  for (const Json& target : targets) {
    Json part = section(words.target_title(target), MapWords::outcome(target),
                        MapWords::search_table(target), gallery_of(result, target.at("failures")));
    part["layout"] = drawn_layout(target);
    page["sections"].push_back(std::move(part));
  }
  return page_of(result, "focused test generation", std::move(page));
}

}  // namespace deepassay::report
