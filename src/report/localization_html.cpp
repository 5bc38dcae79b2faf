#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/registry.hpp"
#include "embedded/localization_page.hpp"
#include "methods/localization/scores.hpp"
#include "report/charts.hpp"
#include "report/findings.hpp"
#include "report/localization.hpp"
#include "report/page.hpp"

namespace deepassay::report {
namespace {

constexpr std::size_t most_classes_shown = 40;
constexpr std::size_t most_rows = 300;

/// Spreads the upper half of the scores over the colours.
class HeatScale {
 public:
  explicit HeatScale(std::vector<double> scores) {
    if (scores.empty()) return;
    std::ranges::sort(scores);
    least_ = scores[(scores.size() - 1) / 2];
    most_ = scores.back();
  }
  double operator()(double score) const {
    if (std::isinf(score)) return 1;
    return most_ > least_ ? (score - least_) / (most_ - least_) : 0;
  }

 private:
  double least_ = 0;
  double most_ = 0;
};

Json confusion_table(const Json& model) {
  const Json& matrix = model.at("confusion");
  const auto count = [&](std::size_t row, std::size_t column) {
    return number_from(matrix.at(row).at(column));
  };
  double most = 1;
  for (std::size_t cell = 0; cell < matrix.size() * matrix.size(); ++cell) {
    if (cell / matrix.size() != cell % matrix.size())
      most = std::max(most, count(cell / matrix.size(), cell % matrix.size()));
  }
  const HeatTable table{
      "Inputs by true class (rows) and predicted class (columns)", "", model.at("classes"),
      model.at("classes"), [&](std::size_t row, std::size_t column) -> HeatCell {
        const double inputs = count(row, column);
        return {inputs > 0 ? format_number(inputs) : "", row == column ? 0 : inputs / most};
      }};
  return table.json();
}

Json overlap_table(const Json& result, const std::vector<const Json*>& confusions) {
  std::map<std::pair<std::size_t, std::size_t>, double> shared;
  for (const Json* finding : confusions) {
    if (finding->at("overlap_with_class").is_null()) continue;
    shared[{finding->at("class"), finding->at("misclassified_as")}] =
        finding->at("overlap_with_class");
  }
  const double top = result.at("settings").at("top");
  const Names classes = result.at("model").at("classes");
  const HeatTable table{fmt::format("Suspects that a confusion shares with its class, of {}", top),
                        "", classes, classes, [&](std::size_t row, std::size_t column) -> HeatCell {
                          const auto found = shared.find({row, column});
                          if (found == shared.end()) return {};
                          return {format_number(found->second), found->second / top};
                        }};
  return table.json();
}

void add_layer_table(const Json& result, std::vector<const Json*> findings, Json& tables) {
  std::erase_if(findings,
                [](const Json* finding) { return finding->at("layer_scores").is_null(); });
  if (findings.empty()) return;
  const bool is_cut = findings.size() > most_rows;
  findings.resize(std::min(findings.size(), most_rows));
  // Side by side, in tables short enough to take in.
  const std::size_t length = std::max<std::size_t>(12, (findings.size() + 1) / 2);
  for (std::size_t first = 0; first < findings.size(); first += length) {
    const auto part = std::span(findings).subspan(first, std::min(length, findings.size() - first));
    HeatTable table{first > 0 ? "Continued" : "The best score in each layer", "failing inputs"};
    if (is_cut && first == 0) table.caption += fmt::format(", for the first {}", most_rows);
    for (const Json& layer : result.at("model").at("layers"))
      table.columns.push_back(layer.at("name"));
    for (const Json* finding : part) {
      table.rows.push_back(fmt::format("{} ({})", Suspicions(result).name(*finding),
                                       text_of(finding->at("failing"))));
    }
    table.cell = [&](std::size_t row, std::size_t column) -> HeatCell {
      const Json& scores = part[row]->at("layer_scores");
      const std::vector<double> finite = finite_values(scores);
      const double score = number_from(scores.at(column));
      const double best = finite.empty() ? 1 : std::ranges::max(finite);
      return {fmt::format("{:.3g}", score),
              score > 0 ? 0.8 * std::pow(std::min(1.0, score / best), 3) : 0};
    };
    tables.push_back(table.json());
  }
}

Json score_strips(const Json& result, const Json& map) {
  std::vector<double> all;
  for (const Json& layer : map) std::ranges::copy(finite_values(layer), std::back_inserter(all));
  const HeatScale scale(all);
  Json strips = Json::array();
  for (const Json& layer : map) {
    Names heats;
    for (const Json& score : layer) heats.push_back(heat_text(scale(number_from(score))));
    strips.push_back({{"layer", result.at("model").at("layers").at(strips.size()).at("name")},
                      {"heats", heats}});
  }
  return strips;
}

Json gallery_of(const Json& result, const Json& synthesis) {
  const auto shown = [&](const Json& values) {
    if (!result.at("model").at("classes").empty())
      return Suspicions(result).class_name(values.at(0));
    Names numbers;
    for (const Json& value : values) numbers.push_back(format_metric(value));
    return join_words(numbers, ", ");
  };
  Json gallery = Json::array();
  if (synthesis.is_null()) return gallery;
  for (Json example : synthesis.at("examples")) {
    example["caption"] = fmt::format("{}, predicted {}", shown(example.at("target")),
                                     shown(example.at("prediction")));
    example["note"] = "from row " + text_of(example.at("seed_row"));
    gallery.push_back(std::move(example));
  }
  return gallery;
}

Json describe_examined(const Json& result, const Json& finding) {
  const Suspicions words(result);
  return {{"title", words.title(finding)},
          {"notes", words.notes(finding)},
          {"suspects", Suspicions::suspect_table(finding, most_rows)},
          {"strips", score_strips(result, finding.at("score_map"))},
          {"gallery", gallery_of(result, finding.at("synthesis"))}};
}

std::string describe_formula(const Json& settings) {
  const std::string name = settings.at("formula");
  return fmt::format(
      "The score '{}': {}. Synthesis takes one step of size {}, and moves no value by more than {} "
      "of its range.",
      name, get_named(localization::formulas(), name, "formula").meaning,
      format_number(settings.at("step")), format_number(settings.at("distance")));
}

}  // namespace

std::string localization_html(const Json& result) {
  const Suspicions words(result);
  Json page{{"version", result.at("deepassay_version")},
            {"headline", words.headline()},
            {"summary", words.summary()},
            {"formula", describe_formula(result.at("settings"))},
            {"dead", words.dead_neurons()},
            {"matrices", Json::array()},
            {"by_layer", Json::array()},
            {"examined", Json::array({describe_examined(result, result)})}};
  std::vector<const Json*> confusions = words.findings(true);
  if (!result.at("misclassified_as").is_null()) confusions.push_back(&result);
  const Json& model = result.at("model");
  if (!model.at("confusion").is_null() && model.at("classes").size() <= most_classes_shown) {
    page["matrices"].push_back(confusion_table(model));
    if (!confusions.empty()) page["matrices"].push_back(overlap_table(result, confusions));
  }
  add_layer_table(result, confusions.empty() ? std::vector{&result} : confusions, page["by_layer"]);
  std::vector<const Json*> others;
  for (const Json& finding : result.at("findings")) {
    if (finding.at("examined") == true) {
      page["examined"].push_back(describe_examined(result, finding));
    } else if (others.size() < most_rows) {
      others.push_back(&finding);
    }
  }
  page["others"] = words.finding_table(others);
  return render_page("fault localization", embedded::localization_page, std::move(page));
}

}  // namespace deepassay::report
