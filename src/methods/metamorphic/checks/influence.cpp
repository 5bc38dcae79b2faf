// Whether runs repeat, and which data decide what is trained.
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

std::vector<Trial> long_repeats(const Study& study) {
  std::vector<Trial> trials;
  while (study.settings.full && trials.size() < published_repeats)
    trials.push_back({.length = Length::five_epochs, .evaluates = true, .repeat = trials.size()});
  return trials;
}

std::vector<Trial> all_repeats(const Study& study) {
  std::vector<Trial> trials = determinism_trials(study);
  std::ranges::copy(long_repeats(study), std::back_inserter(trials));
  return trials;
}

Finding check_determinism(const Study& study) {
  const std::vector<const Observation*> brief = study.lab.observe_all(determinism_trials(study));
  const bool repeats = brief[0]->fingerprint == brief[1]->fingerprint;
  if (!study.settings.full)
    return Finding::of(repeats, repeats ? "Two short runs agree exactly."
                                        : "Two short runs with one seed differ.");
  std::set<std::string> results;
  std::vector<double> losses;
  for (const Observation* run : study.lab.observe_all(long_repeats(study))) {
    results.insert(run->fingerprint);
    losses.push_back(run->test_loss());
  }
  const double deviation = std::sqrt(stats::sample_variance(losses));
  return Finding::of(repeats && results.size() == 1,
                     fmt::format("Five runs of up to 5 epochs with one seed give {}; the deviation "
                                 "of their test loss is {:.3g}.{}",
                                 count_of(results.size(), "result"), deviation,
                                 repeats ? "" : " Two short runs differ."),
                     {{"loss_deviation", json_number(deviation)}});
}

/// Rows of one table.
struct Part {
  std::size_t table;
  std::size_t first;
  std::size_t end;
  std::string name;
};

std::vector<Part> training_parts(const Study& study) {
  std::vector<const Table*> tables;
  for (const Table& table : study.lab.tables()) {
    const bool trains =
        study.lab.has_files() ? !table.is_test : table.index == Subject::train_index;
    if (trains && has_several_labels(table)) tables.push_back(&table);
  }
  std::vector<Part> parts;
  for (const Table* table : tables) {
    const std::size_t rows = table->y.rows();
    const std::size_t count =
        std::min(rows, (study.settings.parts + tables.size() - 1) / tables.size());
    for (std::size_t i = 0; i < count; ++i) {
      Part& part =
          parts.emplace_back(table->index, i * rows / count, (i + 1) * rows / count, table->name);
      if (count > 1 || table->first_row > 0)
        part.name = fmt::format("rows {} to {} of {}", table->first_row + part.first,
                                table->first_row + part.end - 1, table->name);
    }
  }
  return parts;
}

Trial relabelled(const Study& study, const std::vector<Part>& parts, Length length) {
  // Without files a script gets its labels from us, so the trial that changes none must, too.
  if (parts.empty() && (!study.is_script() || study.lab.has_files()))
    return length == Length::brief ? brief_baseline(study) : Trial{length};
  Trial trial{length, "labels", [parts](Table& table) {
                for (const Part& part : parts) {
                  if (part.table == table.index) alter_labels(table, part.first, part.end);
                }
              }};
  for (const Part& part : parts)
    trial.name += fmt::format(" {}:{}:{}", part.table, part.first, part.end);
  return trial;
}

/// A script that does not shuffle meets only its first rows in a few steps.
Length first_length(const Study& study) {
  return study.is_script() && has_steps(study.subject) && !study.subject.recipe.shuffle
             ? Length::epoch
             : Length::brief;
}

/// The unchanged trial, and then one for each part.
std::vector<Trial> part_trials(const Study& study, const std::vector<Part>& parts, Length length) {
  std::vector<Trial> trials{relabelled(study, {}, length)};
  for (const Part& part : parts) trials.push_back(relabelled(study, {part}, length));
  return trials;
}

std::vector<Part> without_influence(const Study& study, const std::vector<Part>& parts,
                                    Length length) {
  const std::vector<const Observation*> seen =
      study.lab.observe_all(part_trials(study, parts, length));
  std::vector<Part> idle;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (seen[i + 1]->fingerprint == seen[0]->fingerprint) idle.push_back(parts[i]);
  }
  return idle;
}

/// Of a set that a script evaluates on, beside those that were recorded.
std::size_t other_evaluated_rows(const Study& study) {
  const Json rows = study.surveyed("held_out_rows");
  return rows.is_null() ? 0 : rows.get<std::size_t>();
}

/// How many rows of the training data the program is seen to keep for judging.
std::size_t held_out_rows(const Study& study) {
  const Subject& subject = study.subject;
  std::size_t rows = subject.train()->rows() - subject.recipe.trained_rows(subject.train()->rows());
  if (!study.lab.has_files()) return rows;
  const bool has_test_files = std::ranges::any_of(study.lab.tables(), &Table::is_test);
  for (const std::string& name : subject.program->recorded_sets) {
    if (name != "train" && (name != "test" || !has_test_files))
      rows += get_named(subject.sets, name, "set").data->rows();
  }
  return rows + other_evaluated_rows(study);
}

bool are_held_out(const Study& study, const std::vector<Part>& parts) {
  std::size_t rows = 0;
  for (const Part& part : parts) {
    if (std::ranges::count(study.lab.files().unread(), study.lab.tables()[part.table].name) > 0)
      return false;
    rows += part.end - part.first;
  }
  return rows <= held_out_rows(study);
}

Finding check_training_data(const Study& study) {
  require_determinism(study);
  const std::vector<Part> parts = training_parts(study);
  std::vector<Part> idle = without_influence(study, parts, first_length(study));
  // Those that a short run has not met are changed together, so a fault costs few long runs.
  for (const Length length : {Length::epoch, Length::whole}) {
    if (are_held_out(study, idle)) break;
    const auto seen =
        study.lab.observe_all({relabelled(study, {}, length), relabelled(study, idle, length)});
    if (seen[0]->fingerprint != seen[1]->fingerprint) {
      idle = without_influence(study, idle, length);
    } else if (seen[0]->is_coarse) {
      throw Undecided("it gives no scores, and its predictions alone may hide an influence");
    }
  }
  const Json details{{"parts", parts.size()}, {"without_influence", names_of(idle)}};
  if (idle.empty())
    return Finding::of(true,
                       fmt::format("Altering the labels of any of its {} changes the training.",
                                   count_of(parts.size(), "part")),
                       details);
  const bool is_explained = are_held_out(study, idle);
  return Finding::of(
      is_explained,
      fmt::format("With other labels in {}, {}", join_words(names_of(idle)),
                  is_explained
                      ? "training starts the same, but the program holds out that many rows."
                      : "a whole training is exactly the same."),
      details);
}

Obstacle unless_labels_change(const Study& study) {
  if (Obstacle obstacle = unless_trained(study)) return obstacle;
  if (study.is_script() && !study.lab.has_files() &&
      std::ranges::count(study.subject.program->adjustable, "data") == 0)
    return "The script makes its batches itself; list its data files under 'metamorphic: files'.";
  if (training_parts(study).empty()) return "No training file has two different labels.";
  return std::nullopt;
}

/// Stopping early, keeping the best weights and lowering the rate show only in a whole training.
bool needs_whole_training(const Study& study) {
  const Recipe& recipe = study.subject.recipe;
  const Json hook = study.surveyed("hook");
  const bool restores =
      hook.is_object() && (hook.value("is_restored", false) || hook.value("is_reloaded", false));
  return study.settings.full || restores || study.surveyed("follows_plateau") == true ||
         (recipe.validation_data == "test" &&
          (recipe.early_stopping.needs_validation() || recipe.plateau.needs_validation()));
}

Obstacle unless_test_labels_change(const Study& study) {
  if (Obstacle obstacle = unless_trained(study)) return obstacle;
  if (Obstacle obstacle = unless_test_changes(study)) return obstacle;
  if (std::ranges::none_of(study.lab.tables(), [](const Table& table) {
        return table.is_test && has_several_labels(table);
      }))
    return "No test file has two different labels.";
  return std::nullopt;
}

std::vector<Trial> test_data_trials(const Study& study) {
  if (seen_fault(study, "test_data") || unless_test_labels_change(study)) return {};
  std::vector<Trial> trials = determinism_trials(study);
  std::ranges::copy(test_label_trials(study, Length::brief), std::back_inserter(trials));
  if (needs_whole_training(study))
    std::ranges::copy(test_label_trials(study, Length::whole), std::back_inserter(trials));
  return trials;
}

Finding check_test_data(const Study& study) {
  if (study.subject.test()->digest() == study.subject.train()->digest())
    return Finding::of(false, "The test set is the training set.");
  if (const std::optional<Finding> fault = seen_fault(study, "test_data")) return *fault;
  if (unless_test_labels_change(study))
    return Finding::of(true,
                       "In the script's run, the test set did not stop or steer the training.");
  require_determinism(study);
  const auto differ = [&](const std::vector<Trial>& trials) {
    const std::vector<const Observation*> seen = study.lab.observe_all(trials);
    return seen[0]->fingerprint != seen[1]->fingerprint;
  };
  if (differ(test_label_trials(study, Length::brief)))
    return Finding::of(false, "Altering the test labels changes the training from its start.");
  if (!needs_whole_training(study))
    return Finding::of(true, "Altering the test labels leaves a short run the same.");
  if (!differ(test_label_trials(study, Length::whole)))
    return Finding::of(true, "Altering the test labels leaves a whole training the same.");
  if (differ({{}, {.repeat = 1}})) throw Undecided("two whole trainings with one seed differ");
  return Finding::of(
      false, "Altering the test labels changes the trained model, though not the first steps.");
}

Finding check_test_labels(const Study& study) {
  const bool follow = follows_test_labels(study);
  for (const Table& table : study.lab.tables()) {
    if (!follow && table.is_test && std::ranges::count(study.lab.files().unread(), table.name) > 0)
      return Finding::of(false, fmt::format("It was not seen to open {}.", table.name));
  }
  if (!follow && (other_evaluated_rows(study) > 0 || study.surveyed("test_stands_in") == true))
    throw Undecided(
        "the last evaluation that was seen does not use those labels, but may be a validation");
  return Finding::of(follow,
                     follow ? "The labels that it evaluates with follow those in the test files."
                            : "With every label in the test files altered, it evaluates with the "
                              "same labels as before.");
}

}  // namespace

std::vector<Check> influence_checks() {
  return {
      {.claim = {"determinism", "behaviour", "Runs with one seed are the same.",
                 "A source of chance that no seed reaches: an unseeded generator, the clock, the "
                 "order of files, a race between threads. Results cannot be repeated."},
       .obstacle = unless_trained,
       .trials = all_repeats,
       .run = check_determinism},
      {.claim = {"training_data", "behaviour", "Every part of the training data has influence.",
                 "A file or a range of rows that is never read, a loop that ends early, labels "
                 "taken from the wrong column, training and test data swapped."},
       .obstacle = unless_labels_change,
       .trials =
           [](const Study& study) {
             return part_trials(study, training_parts(study), first_length(study));
           },
       .run = check_training_data},
      {.claim = {"test_data", "behaviour", "The test labels have no influence on training.",
                 "Test data among the training data, or a test score that stops training, lowers "
                 "the rate or picks the weights. The test score is then too good."},
       .obstacle =
           [](const Study& study) {
             return was_watched(study, "test_data") ? std::nullopt
                                                    : unless_test_labels_change(study);
           },
       .trials = test_data_trials,
       .run = check_test_data},
      {.claim = {"test_labels", "behaviour", "The model is judged by the test files' labels.",
                 "Labels taken from the wrong column or file, or evaluation on other data."},
       .obstacle =
           [](const Study& study) {
             return study.is_script() ? unless_test_labels_change(study)
                                      : "Only a script reads the test labels itself.";
           },
       .trials = [](const Study& study) { return test_label_trials(study, Length::brief); },
       .run = check_test_labels},
  };
}

}  // namespace deepassay::metamorphic
