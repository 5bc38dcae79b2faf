#include "report/check.hpp"

#include <fmt/format.h>

#include "core/array.hpp"
#include "report/findings.hpp"
#include "report/table.hpp"
#include "report/tested.hpp"

namespace deepassay::report {
namespace {

std::string layer_state(const Json& layer) {
  if (!layer.at("shares").is_null()) return "shares " + text_of(layer.at("shares"));
  if (layer.at("frozen") == true) return "frozen";
  return layer.at("pretrained") == true ? "fine-tuned" : "";
}

std::string model_text(const Json& model) {
  std::vector<Names> rows{{"Layer", "Type", "Output", "Parameters", ""}};
  for (const Json& input : model.at("inputs"))
    rows.push_back(
        {text_of(input.at("name")), "input", to_text(input.at("shape").get<Shape>()), "", ""});
  for (const Json& layer : model.at("layers")) {
    std::string type = text_of(layer.at("type"));
    const Json& activation = layer.at("activation");
    if (!activation.is_null() && activation != "linear") type += ", " + text_of(activation);
    rows.push_back({text_of(layer.at("name")), type, to_text(layer.at("shape").get<Shape>()),
                    layer.at("parameters") == 0 ? "" : text_of(layer.at("parameters")),
                    layer_state(layer)});
  }
  return fmt::format(
      "Model: {}, with {}\n{}",
      model.at("format").is_null() ? "from the project file" : text_of(model.at("format")),
      count_of(model.at("parameters"), "parameter"), text_table(rows, "<<<><"));
}

std::string sets_text(const Json& result) {
  const bool has_file = !result.at("model").at("format").is_null();
  std::vector<Names> rows{
      {"Set", "Rows", "Input range", "Also in train",
       has_file ? "The file's " + text_of(result.at("subject").at("metric_label")) : ""}};
  for (const auto& [name, set] : result.at("sets").items()) {
    const Json& overlap = set.at("overlap");
    const Json& score = set.at("model_file");
    std::string repeated = overlap.is_null() ? "" : text_of(overlap.at("rows"));
    if (!overlap.is_null() && overlap.at("with_another_label") > 0)
      repeated +=
          fmt::format(" ({} with another label)", text_of(overlap.at("with_another_label")));
    std::string metric = has_file ? fmt::format("{:.4f}", number_from(score.at("metric"))) : "";
    if (has_file && score.at("rows") != set.at("rows"))
      metric += fmt::format(" (on {} rows)", text_of(score.at("rows")));
    if (has_file && name == "test" && rests_on_seen_rows(result))
      metric += " (a training score: it has seen these rows)";
    rows.push_back({name, text_of(set.at("rows")),
                    fmt::format("{:.4g} to {:.4g}", number_from(set.at("input_range")[0]),
                                number_from(set.at("input_range")[1])),
                    repeated, metric});
  }
  return fmt::format("\nData, for {}\n{}", text_of(result.at("subject").at("task")),
                     text_table(rows, "<><><"));
}

std::string classes_text(const Json& result) {
  constexpr std::size_t most_listed = 30;
  const Json& names = result.at("classes");
  if (names.empty()) return "";
  std::vector<Names> rows{{"Class"}};
  for (std::size_t i = 0; i < std::min(most_listed, names.size()); ++i)
    rows.push_back({text_of(names[i])});
  for (const auto& [name, set] : result.at("sets").items()) {
    rows[0].push_back(name);
    for (std::size_t i = 1; i < rows.size(); ++i)
      rows[i].push_back(text_of(set.at("class_counts").at(i - 1)));
  }
  return "\n" + text_table(rows, "<" + std::string(rows[0].size() - 1, '>')) +
         (names.size() > most_listed
              ? fmt::format("  ... and {} more with --json\n", names.size() - most_listed)
              : "");
}

std::string commands_text(const Json& commands) {
  std::vector<Names> rows;
  for (const auto& [name, command] : commands.items())
    rows.push_back(
        {name, command.at("available") == true ? "yes" : "no", text_of(command.at("detail"))});
  const std::string text = "\nCommands\n" + text_table(rows, "<<<");
  rows.clear();
  for (const Json& entry : commands.at("mutate").at("not_applicable"))
    rows.push_back({text_of(entry.at("operator")), text_of(entry.at("reason"))});
  return rows.empty() ? text : text + "\nOperators that do not apply\n" + text_table(rows, "<<");
}

}  // namespace

std::string check_text(const Json& result) {
  std::string model = model_text(result.at("model"));
  if (!result.contains("sets")) return model;
  return model + sets_text(result) + classes_text(result) + commands_text(result.at("commands"));
}

}  // namespace deepassay::report
