// These checks test whether training is deterministic, and which data influence it.
#include <algorithm>
#include <cmath>
#include <set>

#include "core/registry.hpp"
#include "methods/metamorphic/checks/preconditions.hpp"
#include "methods/metamorphic/checks/watched.hpp"
#include "stats/describe.hpp"

namespace deepassay::metamorphic {
namespace {

constexpr std::size_t published_repeats = 5;

std::vector<Trial> long_repeats(const CheckContext& context) {
  std::vector<Trial> trials;
  while (context.settings.full && trials.size() < published_repeats)
    trials.push_back(
        {.length = TrialLength::five_epochs, .evaluates = true, .repeat = trials.size()});
  return trials;
}

std::vector<Trial> all_repeats(const CheckContext& context) {
  std::vector<Trial> trials = determinism_trials(context);
  std::ranges::copy(long_repeats(context), std::back_inserter(trials));
  return trials;
}

CheckAnswer check_determinism(const CheckContext& context) {
  const bool repeats = !context.trials.differ(determinism_trials(context));
  if (!context.settings.full)
    return CheckAnswer::of(repeats, repeats ? "Two short runs agree exactly."
                                            : "Two short runs with one seed differ.");
  std::set<std::string> results;
  std::vector<double> losses;
  for (const Observation* run : context.trials.observe_comparable(long_repeats(context))) {
    results.insert(run->fingerprint);
    losses.push_back(run->test_loss());
  }
  const double deviation = std::sqrt(stats::sample_variance(losses));
  return CheckAnswer::of(
      repeats && results.size() == 1,
      fmt::format("Five runs of up to 5 epochs with one seed give {}; the deviation "
                  "of their test loss is {:.3g}.{}",
                  count_of(results.size(), "result"), deviation,
                  repeats ? "" : " Two short runs differ."),
      {.loss_deviation = deviation});
}

struct TrainingPart : RowRange {
  std::string name;
};

std::vector<TrainingPart> training_parts(const CheckContext& context) {
  std::vector<const DataTable*> tables;
  for (const DataTable& table : context.data.tables()) {
    const bool trains =
        context.data.has_files() ? !table.is_test : table.index == Subject::train_index;
    if (trains && has_several_labels(table)) tables.push_back(&table);
  }
  std::vector<TrainingPart> parts;
  for (const DataTable* table : tables) {
    const std::size_t rows = table->y.rows();
    const std::size_t count =
        std::min(rows, (context.settings.parts + tables.size() - 1) / tables.size());
    for (std::size_t i = 0; i < count; ++i) {
      TrainingPart& part = parts.emplace_back(
          RowRange{table->index, i * rows / count, (i + 1) * rows / count}, table->name);
      if (count > 1 || table->first_row > 0)
        part.name = fmt::format("rows {} to {} of {}", table->first_row + part.first,
                                table->first_row + part.end - 1, table->name);
    }
  }
  return parts;
}

Trial relabelled(const CheckContext& context, const std::vector<TrainingPart>& parts,
                 TrialLength length) {
  // Without files a script gets its labels from us, so the trial that changes none must, too.
  if (parts.empty() && !context.lacks_files())
    return length == TrialLength::brief ? brief_baseline(context) : Trial{length};
  Trial trial{length, "labels", {TableChange::Kind::alter_labels, {parts.begin(), parts.end()}}};
  for (const TrainingPart& part : parts)
    trial.name += fmt::format(" {}:{}:{}", part.table, part.first, part.end);
  return trial;
}

/// A script that does not shuffle meets only its first rows in a few steps.
TrialLength first_length(const CheckContext& context) {
  return !context.trainer.takes_inputs && context.trainer.has_steps &&
                 !context.subject.recipe.shuffle
             ? TrialLength::epoch
             : TrialLength::brief;
}

/// Returns the unchanged trial, and then one trial for each part.
std::vector<Trial> part_trials(const CheckContext& context, const std::vector<TrainingPart>& parts,
                               TrialLength length) {
  std::vector<Trial> trials{relabelled(context, {}, length)};
  for (const TrainingPart& part : parts) trials.push_back(relabelled(context, {part}, length));
  return trials;
}

std::vector<TrainingPart> without_influence(const CheckContext& context,
                                            const std::vector<TrainingPart>& parts,
                                            TrialLength length) {
  const std::vector<const Observation*> seen =
      context.trials.observe_comparable(part_trials(context, parts, length));
  std::vector<TrainingPart> idle;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (seen[i + 1]->fingerprint == seen[0]->fingerprint) idle.push_back(parts[i]);
  }
  return idle;
}

/// Counts the rows of the training data that the program is seen to hold out for validation.
std::size_t held_out_rows(const CheckContext& context) {
  const Subject& subject = context.subject;
  std::size_t rows = subject.train()->rows() - subject.recipe.trained_rows(subject.train()->rows());
  if (!context.data.has_files()) return rows;
  const bool has_test_files = std::ranges::any_of(context.data.tables(), &DataTable::is_test);
  for (const std::string& name : context.trainer.own_sets) {
    if (name != "train" && (name != "test" || !has_test_files))
      rows += get_named(subject.sets, name, "set").data->rows();
  }
  return rows + context.script.held_out_rows;
}

bool are_held_out(const CheckContext& context, const std::vector<TrainingPart>& parts) {
  std::size_t rows = 0;
  for (const TrainingPart& part : parts) {
    if (std::ranges::count(context.data.files().unread(), context.data.tables()[part.table].name) >
        0)
      return false;
    rows += part.end - part.first;
  }
  return rows <= held_out_rows(context);
}

CheckAnswer check_training_data(const CheckContext& context) {
  require_determinism(context);
  const std::vector<TrainingPart> parts = training_parts(context);
  std::vector<TrainingPart> idle = without_influence(context, parts, first_length(context));
  // The parts that a short run has not reached are changed together, so a fault costs few long
  // runs.
  for (const TrialLength length : {TrialLength::epoch, TrialLength::whole}) {
    if (are_held_out(context, idle)) break;
    const auto seen = context.trials.observe_comparable(
        {relabelled(context, {}, length), relabelled(context, idle, length)});
    if (seen[0]->fingerprint != seen[1]->fingerprint) {
      idle = without_influence(context, idle, length);
    } else if (seen[0]->is_coarse) {
      throw Undecided("it gives no scores, and its predictions alone may hide an influence");
    }
  }
  const CheckEvidence evidence{.parts = parts.size(), .without_influence = names_of(idle)};
  if (idle.empty())
    return CheckAnswer::of(true,
                           fmt::format("Altering the labels of any of its {} changes the training.",
                                       count_of(parts.size(), "part")),
                           evidence);
  const bool is_explained = are_held_out(context, idle);
  return CheckAnswer::of(
      is_explained,
      fmt::format("With other labels in {}, {}", join_words(names_of(idle)),
                  is_explained
                      ? "training starts the same, but the program holds out that many rows."
                      : "a whole training is exactly the same."),
      evidence);
}

Obstacle unless_labels_change(const CheckContext& context) {
  if (Obstacle obstacle = unless_trained(context)) return obstacle;
  if (context.lacks_files() && !context.trainer.can_set("data"))
    return "The script makes its batches itself; list its data files under 'metamorphic: files'.";
  if (training_parts(context).empty()) return "No training file has two different labels.";
  return std::nullopt;
}

/// Stopping early, keeping the best weights and lowering the learning rate show only in a whole
/// training.
bool needs_whole_training(const CheckContext& context) {
  const Recipe& recipe = context.subject.recipe;
  return context.settings.full || context.script.follows_validation ||
         (recipe.validation_data == "test" && recipe.watches_validation());
}

Obstacle unless_test_labels_change(const CheckContext& context) {
  if (Obstacle obstacle = unless_trained(context)) return obstacle;
  if (Obstacle obstacle = unless_test_changes(context)) return obstacle;
  if (std::ranges::none_of(context.data.tables(), [](const DataTable& table) {
        return table.is_test && has_several_labels(table);
      }))
    return "No test file has two different labels.";
  return std::nullopt;
}

std::vector<Trial> test_data_trials(const CheckContext& context) {
  if (seen_fault(context, "test_data") || unless_test_labels_change(context)) return {};
  std::vector<Trial> trials = determinism_trials(context);
  std::ranges::copy(test_label_trials(context, TrialLength::brief), std::back_inserter(trials));
  if (needs_whole_training(context))
    std::ranges::copy(test_label_trials(context, TrialLength::whole), std::back_inserter(trials));
  return trials;
}

CheckAnswer check_test_data(const CheckContext& context) {
  if (context.subject.test()->digest() == context.subject.train()->digest())
    return CheckAnswer::of(false, "The test set is the training set.");
  if (const std::optional<CheckAnswer> fault = seen_fault(context, "test_data")) return *fault;
  if (unless_test_labels_change(context))
    return CheckAnswer::of(true,
                           "In the script's run, the test set did not stop or steer the training.");
  require_determinism(context);
  if (context.trials.differ(test_label_trials(context, TrialLength::brief)))
    return CheckAnswer::of(false, "Altering the test labels changes the training from its start.");
  if (!needs_whole_training(context))
    return CheckAnswer::of(true, "Altering the test labels leaves a short run the same.");
  if (!context.trials.differ(test_label_trials(context, TrialLength::whole)))
    return CheckAnswer::of(true, "Altering the test labels leaves a whole training the same.");
  if (context.trials.differ({{}, {.repeat = 1}}))
    throw Undecided("two whole trainings with one seed differ");
  return CheckAnswer::of(
      false, "Altering the test labels changes the trained model, though not the first steps.");
}

CheckAnswer check_test_labels(const CheckContext& context) {
  const bool follow = follows_test_labels(context);
  for (const DataTable& table : context.data.tables()) {
    if (!follow && table.is_test &&
        std::ranges::count(context.data.files().unread(), table.name) > 0)
      return CheckAnswer::of(false, fmt::format("It was not seen to open {}.", table.name));
  }
  if (!follow && (context.script.held_out_rows > 0 || context.script.test_stands_in))
    throw Undecided(
        "the last evaluation that was seen does not use those labels, but may be a validation");
  return CheckAnswer::of(
      follow, follow ? "The labels that it evaluates with follow those in the test files."
                     : "With every label in the test files altered, it evaluates with the "
                       "same labels as before.");
}

}  // namespace

std::vector<Check> influence_checks() {
  return {
      {.claim = {"determinism", CheckKind::behaviour, "Runs with one seed are the same.",
                 "A source of chance that no seed reaches: an unseeded generator, the clock, the "
                 "order of files, a race between threads. Results cannot be repeated."},
       .obstacle = unless_trained,
       .trials = all_repeats,
       .run = check_determinism},
      {.claim = {"training_data", CheckKind::behaviour,
                 "Every part of the training data has influence.",
                 "A file or a range of rows that is never read, a loop that ends early, labels "
                 "taken from the wrong column, training and test data swapped."},
       .obstacle = unless_labels_change,
       .trials =
           [](const CheckContext& context) {
             return part_trials(context, training_parts(context), first_length(context));
           },
       .run = check_training_data},
      {.claim = {"test_data", CheckKind::behaviour,
                 "The test labels have no influence on training.",
                 "Test data among the training data, or a test score that stops training, lowers "
                 "the rate or picks the weights. The test score is then too good."},
       .obstacle =
           [](const CheckContext& context) {
             return was_watched(context, "test_data") ? std::nullopt
                                                      : unless_test_labels_change(context);
           },
       .trials = test_data_trials,
       .run = check_test_data},
      {.claim = {"test_labels", CheckKind::behaviour,
                 "The model is judged by the test files' labels.",
                 "Labels taken from the wrong column or file, or evaluation on other data."},
       .obstacle =
           [](const CheckContext& context) {
             return !context.trainer.takes_inputs ? unless_test_labels_change(context)
                                                  : "Only a script reads the test labels itself.";
           },
       .trials =
           [](const CheckContext& context) {
             return test_label_trials(context, TrialLength::brief);
           },
       .run = check_test_labels},
  };
}

}  // namespace deepassay::metamorphic
