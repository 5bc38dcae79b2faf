#include "app/commands/check_result.hpp"

namespace deepassay::app {
namespace {

std::string layer_state(const InspectedLayer& layer) {
  if (layer.shares) return "shares " + *layer.shares;
  if (layer.frozen) return "frozen";
  return layer.pretrained ? "fine-tuned" : "";
}

report::Document model_document(const InspectedModel& model) {
  report::Table table({"Layer", "Type", "Output", "Parameters", ""}, "<<<><");
  for (const InspectedInput& input : model.inputs)
    table.add({input.name, "input", to_text(input.shape), "", ""});
  for (const InspectedLayer& layer : model.layers) {
    const std::string activation = layer.activation.value_or("linear");
    table.add({layer.name, activation == "linear" ? layer.type : layer.type + ", " + activation,
               to_text(layer.shape), layer.parameters == 0 ? "" : std::to_string(layer.parameters),
               layer_state(layer)});
  }
  return report::Document()
      .say(fmt::format("Model: {}, with {}", model.format.value_or("from the project file"),
                       count_of(model.parameters, "parameter")))
      .add(table);
}

report::Table sets_table(const ProjectCheckResult& result) {
  const bool has_file = result.model.format.has_value();
  report::Table table({"Set", "Rows", "Input range", "Also in train",
                       has_file ? "The file's " + result.subject.metric_label : ""},
                      "<><><");
  for (const auto& [name, set] : result.sets) {
    std::string repeated = set.overlap ? std::to_string(set.overlap->rows) : "";
    if (set.overlap && set.overlap->with_another_label > 0)
      repeated += fmt::format(" ({} with another label)", set.overlap->with_another_label);
    std::string metric;
    if (has_file && set.model_file) {
      metric = fmt::format("{:.4f}", set.model_file->metric);
      if (set.model_file->rows != set.rows)
        metric += fmt::format(" (on {} rows)", set.model_file->rows);
      if (result.subject.seen_rows_caveat(name))
        metric += " (a training score: it has seen these rows)";
    }
    table.add({name, std::to_string(set.rows),
               fmt::format("{:.4g} to {:.4g}", set.input_range[0], set.input_range[1]), repeated,
               metric});
  }
  return table;
}

void add_classes(const ProjectCheckResult& result, report::Document& document) {
  // A data set may have thousands of classes, and listing all would bury the rest of the output.
  constexpr std::size_t most_listed = 30;
  const std::size_t listed = std::min(most_listed, result.classes.size());
  if (listed == 0) return;
  report::Table table({"Class"});
  for (std::size_t i = 0; i < listed; ++i) table.add({result.classes[i]});
  for (const auto& [name, set] : result.sets) {
    table.header.push_back(name);
    for (std::size_t i = 0; set.class_counts && i < listed; ++i)
      table.rows[i].emplace_back(std::to_string(set.class_counts->at(i)));
  }
  document.add(table);
  if (result.classes.size() > listed)
    document.say(fmt::format("  ... and {} more with --json", result.classes.size() - listed))
        .say("");
}

void add_commands(const Availabilities& commands, report::Document& document) {
  report::Table table({}, "<<<");
  report::Table left_out({}, "<<");
  for (const auto& [name, command] : commands) {
    table.add({name, command.is_available ? "yes" : "no", command.detail});
    // Why a variant such as "mutate --quick" does not apply is given only in the JSON.
    if (!command.not_applicable || name.find(' ') != std::string::npos) continue;
    for (const auto& [kind, reason] : *command.not_applicable) left_out.add({kind, reason});
  }
  document.say("Commands").add(table);
  if (!left_out.rows.empty()) document.say("Operators that do not apply").add(left_out);
}

}  // namespace

report::Document ModelCheckResult::document() const { return model_document(model); }

report::Document ProjectCheckResult::document() const {
  report::Document document = model_document(model);
  document.say("Data, for " + enum_name(subject.task)).add(sets_table(*this));
  add_classes(*this, document);
  add_commands(commands, document);
  return document;
}

}  // namespace deepassay::app
