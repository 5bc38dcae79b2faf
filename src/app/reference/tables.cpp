#include "app/reference/tables.hpp"

#include <fmt/ranges.h>

#include <set>

#include "app/registry.hpp"
#include "engine/operators.hpp"
#include "importers/keras/keras.hpp"
#include "methods/diagnosis/checks.hpp"
#include "methods/localization/scores.hpp"
#include "methods/metamorphic/changes.hpp"
#include "methods/metamorphic/check.hpp"
#include "methods/mutation/operator.hpp"
#include "project/sections/augment_section.hpp"
#include "project/sections/steps.hpp"

namespace deepassay::app {
namespace {

/// All this text is ours and may hold Markdown, so only the bars are escaped.
ReferenceTable reference_table(std::string_view title, const Names& header,
                               const std::vector<Names>& rows) {
  std::string text = fmt::format("\n### {}\n", title);
  std::string name(title);
  std::erase(name, '`');
  if (rows.empty()) return {name, text};
  text += fmt::format("\n| {} |\n|{}|\n", fmt::join(header, " | "),
                      fmt::join(Names(header.size(), "---"), "|"));
  for (const Names& row : rows) {
    for (const std::string& cell : row) {
      text += "| ";
      for (const char letter : cell) text.append(letter == '|' ? "\\" : "").push_back(letter);
      text += ' ';
    }
    text += "|\n";
  }
  return {name, text};
}

std::string spellings(std::string_view name, const Names& aliases = {}) {
  if (aliases.empty()) return fmt::format("`{}`", name);
  return fmt::format("`{}` (`{}`)", name, fmt::join(aliases, "`, `"));
}

ReferenceTable term_table(std::string_view title, const std::vector<Term>& terms) {
  std::vector<Names> rows;
  rows.reserve(terms.size());
  for (const Term& term : terms)
    rows.push_back({spellings(term.name, {term.aliases.begin(), term.aliases.end()}),
                    std::string(term.meaning)});
  return reference_table(title, {"Name", "Meaning"}, rows);
}

ReferenceTable operator_table(std::string_view title, bool post_training) {
  std::vector<Names> rows;
  for (const mutation::Operator& kind : mutation::operators()) {
    if (kind.post_training != post_training) continue;
    rows.push_back({spellings(kind.name), std::string(kind.code), std::string(kind.meaning),
                    std::string(kind.layer_kind), kind.range != nullptr ? "yes" : ""});
  }
  Names header{"Name", "Code", "Effect", "Hits", "Binary search"};
  if (post_training) header.pop_back();
  for (Names& row : rows) row.resize(header.size());
  return reference_table(title, header, rows);
}

std::string describe_layer_field(const Field& field) {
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

ReferenceTable layer_table() {
  std::vector<Names> rows;
  for (const LayerType& type : layer_types()) {
    Names fields;
    for (const Field& field : type.fields) fields.push_back(describe_layer_field(field));
    if (type.has_activation) fields.emplace_back("`activation` (linear)");
    rows.push_back(
        {spellings(type.name, type.aliases), std::string(type.meaning), join_words(fields, ", ")});
  }
  return reference_table("Layers", {"Type", "Meaning", "Options (defaults)"}, rows);
}

ReferenceTable optimizer_table() {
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
  return reference_table("Optimisers", {"Name", "Default learning rate", "Settings (defaults)"},
                         rows);
}

ReferenceTable metric_table() {
  std::vector<Names> rows;
  for (const MetricType& type : metric_types()) {
    const std::string usage = type.parameter.empty()
                                  ? std::string(type.name)
                                  : fmt::format("{{{}: <{}>}}", type.name, type.parameter);
    Names tasks;
    for (const TaskKind kind : type.tasks) tasks.push_back(enum_name(kind));
    const std::string use = tasks.empty() ? "all" : join_words(tasks, ", ");
    rows.push_back({spellings(usage), use, type.lower_is_better ? "lower" : "higher",
                    std::string(type.meaning)});
  }
  return reference_table("Metrics", {"Metric", "For", "Better", "Meaning"}, rows);
}

ReferenceTable formula_table() {
  std::vector<Term> terms;
  for (const localization::Formula& formula : localization::formulas())
    terms.push_back({formula.name, formula.meaning});
  return term_table("Localization formulas", terms);
}

ReferenceTable diagnosis_table() {
  std::vector<Term> terms;
  for (const diagnosis::CheckDescription& check : diagnosis::checks())
    terms.push_back({check.name, check.finds});
  return term_table("Checks of diagnose", terms);
}

ReferenceTable metamorphic_table() {
  std::vector<Names> rows;
  for (const metamorphic::Check& check : metamorphic::checks())
    rows.push_back({spellings(check.claim.name), check.claim.expected, check.claim.cause});
  return reference_table("Metamorphic checks", {"Name", "Expects", "Usual causes of a failure"},
                         rows);
}

ReferenceTable change_table() {
  std::vector<Term> changes;
  for (const metamorphic::ChangeKind& kind : metamorphic::change_kinds())
    changes.push_back({kind.name, kind.meaning});
  return term_table("Changes for relations", changes);
}

ReferenceTable name_list(std::string_view title, const Names& names) {
  return {std::string(title), fmt::format("\n### {}\n\n`{}`\n", title, fmt::join(names, "`, `"))};
}

ReferenceTable flag_table(std::string_view title, const Options& options) {
  std::vector<Names> rows;
  for (const Option& option : options) rows.push_back({spellings(option.usage()), option.help});
  return reference_table(title, {"Flag", "Meaning"}, rows);
}

void add_command_tables(std::vector<ReferenceTable>& tables) {
  tables.push_back(flag_table("Every command", common_options()));
  for (const auto& [path, command] : command_paths()) {
    if (!command->subcommands.empty()) continue;
    std::string& text = tables.emplace_back(flag_table(spellings(path), command->flags())).markdown;
    text.insert(text.find('\n', 1), fmt::format("\n\n{}.", command->help));
  }
}

void add_key_tables(std::vector<ReferenceTable>& tables) {
  for (const auto& [path, keys] : all_project_keys()) {
    std::vector<Names> rows;
    for (const Option& option : keys) {
      if (!option.key.empty()) rows.push_back({spellings(option.key), option.help});
    }
    tables.push_back(reference_table(path.empty() ? "The top level" : spellings(path + ":"),
                                     {"Key", "Meaning"}, rows));
  }
}

struct CommonFields final : ProjectResult {
  std::string kind() const override { return {}; }
  void declare_body(Fields&) override {}
  report::Document document() const override { return {}; }
};

/// Lists the fields of results, and names an earlier table in place of repeating it.
class FieldTables {
 public:
  std::string table(const std::string& title, Result& result) {
    std::vector<FieldDescription> all;
    Fields fields = Fields::describing(all, "");
    result.declare(fields);
    std::vector<Names> rows;
    for (auto row = all.begin(); row != all.end();) {
      const auto end = std::find_if_not(row + 1, all.end(), [&](const FieldDescription& next) {
        return next.path.starts_with(row->path + ".") || next.path.starts_with(row->path + "[");
      });
      std::string inner;
      for (const FieldDescription& field : std::span(row + 1, end))
        inner += field.path.substr(field.path.rfind('.') + 1) + field.meaning;
      const bool is_common = common_.contains(row->path + row->meaning);
      const auto [first, is_new] = places_.try_emplace(
          inner, fmt::format(". Its fields are those of `{}` in {}", row->path, title));
      const bool is_repeated = !is_new && end - row > 2;
      if (!is_common)
        rows.push_back(
            {spellings(row->path), row->type, row->meaning + (is_repeated ? first->second : "")});
      row = is_common || is_repeated ? end : row + 1;
    }
    if (common_.empty()) {
      for (const FieldDescription& field : all) common_.insert(field.path + field.meaning);
    }
    return reference_table(title, {"Field", "Type", "Meaning"}, rows).markdown;
  }

 private:
  /// The fields of the first table.
  std::set<std::string> common_;
  /// This records where each list of inner fields was first shown.
  std::map<std::string, std::string> places_;
};

std::string result_tables() {
  FieldTables tables;
  CommonFields common;
  std::string text = tables.table("Shared fields", common);
  for (const ResultKind& kind : result_kinds())
    text += tables.table(spellings(kind.name), *kind.make());
  return text;
}

}  // namespace

std::vector<ReferenceTable> reference_tables() {
  std::vector<ReferenceTable> tables{
      operator_table("Mutation operators", false),
      operator_table("Post-training operators", true),
      layer_table(),
      metric_table(),
      optimizer_table(),
      term_table("Losses", loss_terms()),
      term_table("Activations", activation_terms()),
      term_table("Initialisers", initializer_terms()),
      term_table("Regularisers", regularizer_terms()),
      formula_table(),
      diagnosis_table(),
      metamorphic_table(),
      change_table(),
      term_table("Preprocessing steps", step_terms()),
      term_table("Augmentation steps", augment_terms()),
      name_list("Keras layers", keras_layer_classes()),
      name_list("Keras and TensorFlow functions on tensors", keras_operations()),
      name_list("ONNX operators", engine::operator_names()),
      {"Result fields", result_tables()}};
  add_command_tables(tables);
  add_key_tables(tables);
  return tables;
}

}  // namespace deepassay::app
