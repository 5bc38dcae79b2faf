#include "methods/metamorphic/checks/preconditions.hpp"

#include <algorithm>
#include <cmath>

namespace deepassay::metamorphic {

Obstacle unless_trained(const Study& study) {
  if (study.subject.has_training_set) return std::nullopt;
  return "The project has no training set.";
}

Obstacle unless_steps(const Study& study) {
  if (has_steps(study.subject)) return unless_trained(study);
  return "It needs training in steps that can be watched: by Keras, PyTorch or our engine.";
}

Obstacle unless_inputs_change(const Study& study) {
  if (study.is_script() && !study.lab.has_files())
    return "List the script's data files under 'metamorphic: files'.";
  if (study.is_script() && std::ranges::count(study.subject.program->recorded_sets, "test") == 0)
    return "The test set is the project's, and not one that the script reads.";
  if (std::ranges::any_of(study.lab.tables(), [](const Table& table) { return table.x.empty(); }) ||
      study.subject.test()->inputs()[0].holds_only_ids())
    return "The inputs are not all numbers.";
  if (const Names& unread = study.lab.files().unread(); !unread.empty())
    return fmt::format("The script was not seen to open {}.", unread[0]);
  return std::nullopt;
}

Obstacle unless_test_changes(const Study& study) {
  if (study.is_script() && std::ranges::count(study.subject.program->recorded_sets, "test") == 0)
    return "The test set is the project's, and not one that the script reads.";
  if ((study.is_script() && !study.lab.has_files()) ||
      std::ranges::none_of(study.lab.tables(), &Table::is_test))
    return "List the script's test files under 'metamorphic: files'.";
  return std::nullopt;
}

Trial brief_baseline(const Study& study) {
  return {.length = Length::brief, .evaluates = study.lab.has_files()};
}

std::vector<Trial> determinism_trials(const Study& study) {
  return {brief_baseline(study), {.length = Length::brief, .repeat = 1}};
}

void require_determinism(const Study& study) {
  const std::vector<const Observation*> runs = study.lab.observe_all(determinism_trials(study));
  if (runs[0]->fingerprint != runs[1]->fingerprint)
    throw Undecided("the program is not deterministic, so any two of its runs differ");
}

std::vector<Trial> test_label_trials(const Study& study, Length length) {
  const Trial unchanged = length == Length::brief ? brief_baseline(study) : Trial();
  return {unchanged,
          {length, "test labels",
           [](Table& table) {
             if (table.is_test) alter_labels(table, 0, table.y.rows());
           },
           unchanged.evaluates}};
}

bool follows_test_labels(const Study& study) {
  const std::vector<const Observation*> seen =
      study.lab.observe_all(test_label_trials(study, Length::brief));
  return seen[0]->targets != seen[1]->targets;
}

std::vector<Trial> inspection_trials(const Study& /*study*/) {
  return {{.length = Length::brief, .inspects = true}};
}

const Json& inspection(const Study& study, Length length) {
  const Json& facts = study.lab.observe({.length = length, .inspects = true}).facts;
  if (!facts.contains("inspection"))
    throw Undecided("the script's gradients do not pass through its optimiser in the usual way");
  return facts.at("inspection");
}

std::vector<Trial> trained_model_trials(const Study& study) { return {study.lab.trained_trial()}; }

bool are_prepared_alike(const Observation& one, const Observation& other, const char* moment) {
  constexpr double rounding = 1e-4;
  const auto value = [&](const Observation& seen) {
    return number_from(seen.facts.value(Json::json_pointer("/moments/test") / moment, Json()));
  };
  return std::abs(value(one) - value(other)) <= rounding * value(one);
}

}  // namespace deepassay::metamorphic
