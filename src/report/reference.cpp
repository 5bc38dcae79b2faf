#include "report/reference.hpp"

#include <fmt/ranges.h>

#include "engine/operators.hpp"
#include "importers/keras/keras.hpp"
#include "methods/localization/scores.hpp"
#include "methods/metamorphic/changes.hpp"
#include "methods/metamorphic/check.hpp"
#include "methods/mutation/operator.hpp"
#include "project/sections/augment_section.hpp"
#include "project/sections/steps.hpp"

namespace deepassay::report {
namespace {

std::string table(std::string_view title, const Names& header, const std::vector<Names>& rows) {
  std::string text = fmt::format("\n## {}\n\n| {} |\n|{}|\n", title, fmt::join(header, " | "),
                                 fmt::join(Names(header.size(), "---"), "|"));
  for (const Names& row : rows) text += fmt::format("| {} |\n", fmt::join(row, " | "));
  return text;
}

std::string spellings(std::string_view name, const Names& aliases = {}) {
  if (aliases.empty()) return fmt::format("`{}`", name);
  return fmt::format("`{}` (`{}`)", name, fmt::join(aliases, "`, `"));
}

std::string term_table(std::string_view title, const std::vector<Term>& terms) {
  std::vector<Names> rows;
  rows.reserve(terms.size());
  for (const Term& term : terms)
    rows.push_back({spellings(term.name, {term.aliases.begin(), term.aliases.end()}),
                    std::string(term.meaning)});
  return table(title, {"Name", "Meaning"}, rows);
}

std::string operator_table(std::string_view title, bool post_training) {
  std::vector<Names> rows;
  for (const mutation::Operator& kind : mutation::operators()) {
    if (kind.post_training != post_training) continue;
    rows.push_back({spellings(kind.name), std::string(kind.code), std::string(kind.meaning),
                    std::string(kind.layer_kind), kind.range != nullptr ? "yes" : ""});
  }
  Names header{"Name", "Code", "Effect", "Hits", "Binary search"};
  if (post_training) header.pop_back();
  for (Names& row : rows) row.resize(header.size());
  return table(title, header, rows);
}

std::string describe_field(const Field& field) {
  const Json& fallback = field.fallback;
  if (field.kind == Field::Kind::word && field.name != "data_format")
    return fmt::format("`{}` ({} of {})", field.name, fallback.get<std::string>(),
                       fmt::join(field.words, "/"));
  if (fallback.is_null()) return spellings(field.name);
  std::string text = fallback.is_string() ? fallback.get<std::string>() : to_text(fallback);
  if (field.kind == Field::Kind::initializer) text = fallback.at("name");
  if (field.kind == Field::Kind::regularizer || field.kind == Field::Kind::constraint)
    text = "none";
  if (fallback.is_array() && fallback.empty()) text = "none";
  if (field.name == "data_format") text = "the model's";
  if (text.starts_with('=')) text = "as " + text.substr(1);
  return fmt::format("`{}` ({})", field.name, text);
}

std::string layer_table() {
  std::vector<Names> rows;
  for (const LayerType& type : layer_types()) {
    Names fields;
    for (const Field& field : type.fields) fields.push_back(describe_field(field));
    if (type.has_activation) fields.emplace_back("`activation` (linear)");
    rows.push_back(
        {spellings(type.name, type.aliases), std::string(type.meaning), join_words(fields, ", ")});
  }
  return table("Layers", {"Type", "Meaning", "Options (defaults)"}, rows);
}

std::string optimizer_table() {
  std::vector<Names> rows;
  for (const Optimizer& preset : optimizer_presets()) {
    Names settings;
    for (const auto& [name, value] : preset.settings) {
      settings.push_back(fmt::format("`{}` ({})", name,
                                     Optimizer::is_switch(name) ? "false" : format_number(value)));
    }
    rows.push_back(
        {spellings(preset.name), format_number(preset.learning_rate), join_words(settings, ", ")});
  }
  return table("Optimisers", {"Name", "Default rate", "Settings (defaults)"}, rows);
}

std::string metric_table() {
  std::vector<Names> rows;
  for (const MetricType& type : metric_types()) {
    const std::string usage = type.parameter.empty()
                                  ? std::string(type.name)
                                  : fmt::format("{{{}: <{}>}}", type.name, type.parameter);
    std::string use = type.use == MetricType::Use::classification ? "classification" : "regression";
    if (type.use == MetricType::Use::both) use = "both";
    rows.push_back({spellings(usage), use, type.lower_is_better ? "lower" : "higher",
                    std::string(type.meaning)});
  }
  return table("Metrics", {"Metric", "For", "Better", "Meaning"}, rows);
}

std::string formula_table() {
  std::vector<Term> terms;
  for (const localization::Formula& formula : localization::formulas())
    terms.push_back({formula.name, formula.meaning});
  return term_table("Localization formulas", terms);
}

std::string metamorphic_tables() {
  std::vector<Names> rows;
  for (const metamorphic::Check& check : metamorphic::checks())
    rows.push_back({spellings(check.claim.name), check.claim.expected, check.claim.cause});
  std::vector<Term> changes;
  for (const metamorphic::ChangeKind& kind : metamorphic::change_kinds())
    changes.push_back({kind.name, kind.meaning});
  return table("Metamorphic checks", {"Name", "Expects", "Usual causes of a failure"}, rows) +
         term_table("Changes for relations", changes);
}

std::string name_list(std::string_view title, const Names& names) {
  return fmt::format("\n## {}\n\n`{}`\n", title, fmt::join(names, "`, `"));
}

}  // namespace

std::string reference_markdown() {
  return "# Reference\n\nWhat a project file can name. `deepassay reference` prints this page, and "
         "`make docs` saves it.\nIn the losses, y is the target (one-hot for classes) and p the "
         "model's output.\n" +
         operator_table("Mutation operators", false) +
         operator_table("Post-training operators", true) + layer_table() + metric_table() +
         optimizer_table() + term_table("Losses", loss_terms()) +
         term_table("Activations", activation_terms()) +
         term_table("Initialisers", initializer_terms()) +
         term_table("Regularisers", regularizer_terms()) + formula_table() + metamorphic_tables() +
         term_table("Preprocessing steps", step_terms()) +
         term_table("Augmentation steps", augment_terms()) +
         name_list("Keras layers", keras_layer_classes()) +
         name_list("Keras and TensorFlow functions on tensors", keras_operations()) +
         name_list("ONNX operators", engine::operator_names());
}

}  // namespace deepassay::report
