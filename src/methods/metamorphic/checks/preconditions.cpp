#include "methods/metamorphic/checks/preconditions.hpp"

#include <algorithm>
#include <cmath>

namespace deepassay::metamorphic {

Obstacle unless_met(const CheckContext& context, const Needs& needs) {
  std::string sentence = unmet_need_sentence(context.subject, needs);
  return sentence.empty() ? Obstacle() : std::move(sentence);
}

Obstacle unless_trained(const CheckContext& context) {
  if (context.subject.has_training_set) return std::nullopt;
  return "The project has no training set.";
}

Obstacle unless_steps(const CheckContext& context) {
  if (Obstacle obstacle = unless_met(context, {.steps = true})) return obstacle;
  return unless_trained(context);
}

Obstacle unless_inputs_change(const CheckContext& context) {
  if (context.lacks_files()) return "List the script's data files under 'metamorphic: files'.";
  if (!context.trainer.takes_inputs && !context.trainer.owns_set("test"))
    return "The test set is the project's, and not one that the script reads.";
  if (std::ranges::any_of(context.data.tables(),
                          [](const DataTable& table) { return table.x.empty(); }) ||
      context.subject.test()->inputs()[0].holds_only_ids())
    return "The inputs are not all numbers.";
  if (context.subject.augmentation && context.subject.augmentation->swaps_views())
    return "The augmentation loads originals or other views, which would stay unchanged.";
  if (const Names& unread = context.data.files().unread(); !unread.empty())
    return fmt::format("The script was not seen to open {}.", unread[0]);
  return std::nullopt;
}

Obstacle unless_test_changes(const CheckContext& context) {
  if (!context.trainer.takes_inputs && !context.trainer.owns_set("test"))
    return "The test set is the project's, and not one that the script reads.";
  if (context.lacks_files() || std::ranges::none_of(context.data.tables(), &DataTable::is_test))
    return "List the script's test files under 'metamorphic: files'.";
  return std::nullopt;
}

Trial brief_baseline(const CheckContext& context) {
  return {.length = TrialLength::brief, .evaluates = context.data.has_files()};
}

std::vector<Trial> determinism_trials(const CheckContext& context) {
  return {brief_baseline(context), {.length = TrialLength::brief, .repeat = 1}};
}

void require_determinism(const CheckContext& context) {
  if (context.trials.differ(determinism_trials(context)))
    throw Undecided("the program is not deterministic, so any two of its runs differ");
}

std::vector<Trial> test_label_trials(const CheckContext& context, TrialLength length) {
  const Trial unchanged = length == TrialLength::brief ? brief_baseline(context) : Trial();
  TableChange change{TableChange::Kind::alter_labels};
  for (const DataTable& table : context.data.tables()) {
    if (table.is_test) change.ranges.push_back({table.index, 0, table.y.rows()});
  }
  return {unchanged, {length, "test labels", change, unchanged.evaluates}};
}

bool follows_test_labels(const CheckContext& context) {
  const std::vector<const Observation*> seen =
      context.trials.observe_all(test_label_trials(context, TrialLength::brief));
  return seen[0]->targets != seen[1]->targets;
}

std::vector<Trial> inspection_trials(const CheckContext& /*context*/) {
  return {{.length = TrialLength::brief, .inspects = true}};
}

const Inspection& inspection(const CheckContext& context, TrialLength length) {
  const auto& measured = context.trials.observe({.length = length, .inspects = true}).inspection;
  if (!measured)
    throw Undecided("the script's gradients do not pass through its optimiser in the usual way");
  return *measured;
}

std::optional<bool> are_prepared_alike(const Observation& one, const Observation& other,
                                       const std::string& set, double InputMoments::* moment) {
  // The same values give another sum when they are added in another order.
  constexpr double rounding = 1e-4;
  if (!one.moments.contains(set) || !other.moments.contains(set)) return std::nullopt;
  const double value = one.moments.at(set).*moment;
  return std::abs(value - other.moments.at(set).*moment) <= rounding * value;
}

}  // namespace deepassay::metamorphic
