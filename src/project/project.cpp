// Turns a project file into a Subject.
//
// The order of the stages matters. Keys are checked before any data are read, so that a typing
// mistake shows at once. The data come before the model, because a model may leave its input shape
// to the preprocessed samples. The task needs the model, the loss and the labels, and the targets
// can only be encoded once the task is known. Whatever is fitted to data, such as means, categories
// and vocabularies, is fitted to the training rows that are left after all splits.
#include "project/project.hpp"

#include <algorithm>

#include "core/hash.hpp"
#include "core/registry.hpp"
#include "formats/yaml.hpp"
#include "project/presentation.hpp"
#include "project/program/extension.hpp"
#include "project/retraining.hpp"
#include "project/sections/augment_section.hpp"
#include "project/sections/extension_metric.hpp"
#include "project/sections/model_section.hpp"
#include "project/sections/program_section.hpp"
#include "project/sections/starting_point.hpp"
#include "project/sections/training_section.hpp"
#include "project/sets/inputs.hpp"
#include "project/sets/label_check.hpp"
#include "project/sets/labels.hpp"
#include "project/sets/overlap.hpp"
#include "project/sets/split.hpp"
#include "project/sets/targets.hpp"

namespace deepassay {
namespace {

void check_validation(const Subject& subject, const Setting& training) {
  const Recipe& recipe = subject.recipe;
  if (!recipe.validation_data.empty()) {
    training.at("validation_data").placing_errors([&] {
      get_named(subject.sets, recipe.validation_data, "set");
    });
  }
  const std::size_t rows = subject.train()->rows();
  const std::size_t kept = recipe.trained_rows(rows);
  if (recipe.validation_split > 0 && (kept == 0 || kept == rows)) {
    training.at("validation_split")
        .fail("it leaves {} of the {} rows for training and {} for validation", kept, rows,
              rows - kept);
  }
}

/// Data sorted by class lose whole classes to a validation split, which takes the last rows.
void warn_of_held_out_classes(const Subject& subject, Names& warnings) {
  if (!subject.task.is_classification()) return;
  const std::vector<float>& labels = subject.train()->targets();
  const std::size_t kept = subject.recipe.trained_rows(labels.size());
  std::vector<double> all(subject.task.classes);
  std::vector<double> held_out(subject.task.classes);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    ++all[static_cast<std::size_t>(labels[row])];
    if (row >= kept) ++held_out[static_cast<std::size_t>(labels[row])];
  }
  for (std::size_t label = 0; label < all.size(); ++label) {
    if (held_out[label] <= all[label] * (1 + subject.recipe.validation_split) / 2) continue;
    warnings.push_back(
        fmt::format("validation_split holds out the last rows, and with them {:.0f}% of class {}; "
                    "shuffle the training file, or give its set 'shuffle: true'",
                    100 * held_out[label] / all[label], quote(subject.task.class_name(label))));
    return;
  }
}

/// An input such as [3, 32, 32] may have its channels first, so the layout must not be assumed.
void require_layout(const Setting& model, const Graph& graph) {
  if (model.is_map() && model.find("layout") != nullptr) return;
  for (const Layer& layer : graph.layers) {
    const GraphInput* input = find_named(graph.inputs, layer.inputs[0]);
    if (input == nullptr || layer.traits().axes != 2 ||
        layer.fields.value("data_format", "model") != "model")
      continue;
    if ((input->shape[0] != 1 && input->shape[0] != 3) || input->shape[2] <= 4) continue;
    model.fail(
        "the input {} may have its channels first or last; beside 'layers', set 'layout: "
        "channels_first' for {}, or 'layout: channels_last' for {}",
        to_text(input->shape), count_of(input->shape[0], "channel"), input->shape[2]);
  }
}

std::string digest_of_weights(const Weights& weights) {
  std::string parts;
  for (const auto& [name, array] : weights) parts += name + digest_of(array.bytes());
  return digest_of(parts);
}

void read_model(Project& project, const Path& folder, InputPreparation& preparation) {
  const Setting& model = project.file.at("model");
  const auto samples = [&](const DeclaredInput& input) { return preparation.sample_shape(input); };
  Subject& subject = project.subject;
  if (!names_model_file(model)) {
    subject.graph = read_listed_model(model, samples);
    require_layout(model, subject.graph);
    return;
  }
  const ImportedModel& imported = project.imported.emplace(read_model_file(model, folder, samples));
  subject.graph = imported.graph;
  subject.file_weights = imported.weights;
  subject.file_digest = digest_of_weights(imported.weights);
  subject.start_weights = imported.weights;
  const Setting training = project.section("training");
  if (const Setting* start = training.find("start"); start != nullptr && start->is_map()) {
    subject.start_weights = read_model_file(*start, folder, samples).weights;
    for (const auto& [name, array] : imported.weights) {
      if (!subject.start_weights.contains(name) ||
          subject.start_weights.at(name).shape() != array.shape())
        start->fail("that model lacks {} of shape {}; name one with the same layers", quote(name),
                    to_text(array.shape()));
    }
  }
  subject.start_digest = training.find("start") != nullptr
                             ? digest_of_weights(subject.start_weights)
                             : subject.file_digest;
  for (const std::string& note : imported.notes)
    project.warnings.push_back("the model file: " + note);
}

/// Class folders sort as words, so "10" comes before "2". Another set whose labels are indices
/// would then mean other classes by the same numbers.
void check_numbers_as_names(const std::vector<RawSet>& sets) {
  const Names& names = sets[0].class_names;
  if (!are_numbers_out_of_order(names)) return;
  for (const RawSet& set : sets) {
    if (!set.class_names.empty()) continue;
    set.fail(
        "its labels are indices, but the training set's classes are numbered in the order of words "
        "({}); list them under 'classes' in the order of the model's outputs",
        quote(join_words(names, ", ")));
  }
}

void warn_of_unnamed_classes(const Task& task, Names& warnings) {
  if (task.class_names.empty() || task.class_names.size() >= task.classes) return;
  warnings.push_back(fmt::format("the model has {} classes, but the data name only {}",
                                 task.classes, task.class_names.size()));
}

/// We list a folder class by class, so its last rows, which a validation split takes, would be
/// whole classes.
void shuffle_folder_for_validation(const Project& project, RawSet& train) {
  const Setting* given = project.file.at("data").find("train");
  const Setting training = project.section("training");
  const Setting* split = training.find("validation_split");
  if (split == nullptr || split->fraction() == 0 || given == nullptr || !train.inputs[0].files ||
      train.table || (given->is_map() && given->find("shuffle") != nullptr) ||
      !std::ranges::is_sorted(train.labels.values.to_floats()))
    return;
  train = thin_and_shuffle(train, parse_yaml("{shuffle: true}", "train"));
}

std::vector<RawSet> read_data(Project& project, const Path& folder, const ProgramHost& host) {
  MediaReading media{{host.store}, host.announce};
  const Setting store = project.section("store");
  if (const Setting* limit = store.find("cache_gb"))
    media.cache.limit_bytes = 1e9 * limit->non_negative();
  std::vector<RawSet> sets = read_sets(project.file.at("data"), folder, project.warnings, media);
  shuffle_folder_for_validation(project, sets[Subject::train_index]);
  read_names_as_numbers(sets);
  if (const Setting* classes = project.file.find("classes")) {
    name_classes(*classes, sets);
  } else {
    check_numbers_as_names(sets);
    follow_training_classes(sets);
  }
  project.stored_sets = sets;
  if (const Setting* steps = project.file.find("preprocess_targets")) {
    for (RawSet& set : sets) preprocess_targets(*steps, set);
  }
  return sets;
}

/// Returns whether the model will be trained. Throws InputError if it must be, but has no data for
/// that.
bool needs_training(const Setting& file, Purpose purpose) {
  const Setting& data = file.at("data");
  const bool has_weights = file.find("model") != nullptr && names_model_file(file.at("model"));
  if (data.find("train") != nullptr) return purpose != Purpose::evaluation || !has_weights;
  if (has_weights && purpose != Purpose::training) return false;
  data.fail(
      "'train' is missing; without it only commands that train nothing work, on a model file, "
      "such as 'mutate --quick' and 'localize'");
}

SavedTraining saved_training(const Project& project, bool trains) {
  SavedTraining saved = project.imported ? project.imported->training : SavedTraining{};
  if (trains) return saved;
  saved.optimizer.reset();
  saved.unusable.erase("optimizer");
  if (!project.section("metric").is("loss")) saved.unusable.erase("loss");
  return saved;
}

void read_task_and_metric(Project& project, std::vector<RawSet>& sets) {
  const RawSet& train = sets[Subject::train_index];
  Subject& subject = project.subject;
  const std::optional<Metric> own = extension_metric(project.section("metric"), subject);
  Setting file = project.file;
  // A built-in metric may tell the task, and one of the user's does not.
  std::erase_if(file.children, [&](const Setting& entry) { return own && entry.name == "metric"; });
  subject.task = infer_task(file, subject.graph, subject.recipe.loss, train);
  require_all_words(train, subject.task);
  // The hook hands a script's labels back to it as they were recorded.
  if (!subject.program || !subject.program->is_script()) number_classes(sets, subject.task);
  for (std::size_t index = 0; index < sets.size(); ++index)
    project.stored_sets[index].class_labels = sets[index].class_labels;
  if (!subject.program)
    fit_loss_to_labels(subject.graph, subject.task, train, project.imported.has_value(),
                       subject.recipe.loss);
  subject.metric = own ? *own : read_metric(project.section("metric"), subject.task);
}

/// If the model takes more numbers than the table gives, the cause may be the columns that were
/// left out as ids, so the error names them.
void check_width_without_ids(const Graph& graph, const RawSet& train) {
  const Names& ids = train.columns_named_as_ids;
  const std::size_t given = element_count(train.inputs[0].sample_shape());
  if (ids.empty() || graph.inputs.size() != 1 || element_count(graph.inputs[0].shape) <= given ||
      graph.inputs[0].shape.size() != 1)
    return;
  train.fail(
      "the model takes {} numbers, but the table gives {} without {}; list the columns of ids that "
      "the model takes under 'ids'",
      element_count(graph.inputs[0].shape), given, printable(join_words(ids)));
}

/// Returns whether rows of the test set were split off data that the model file may have been
/// trained on.
bool file_saw_test_rows(const Project& project) {
  if (!project.imported || project.program) return false;
  const Subject& subject = project.subject;
  const Setting& data = project.file.at("data");
  // A saved set, as from 'strengthen', may hold the rows of another set that is split off.
  const auto is_in_test_set = [&](const NamedSet& set) {
    const Setting* given = data.find(set.name);
    return given != nullptr && may_be_seen(*given) &&
           (set.name == "test" || TrainingRows(*set.data).overlap_of(*subject.test()).is_leak);
  };
  return std::ranges::any_of(subject.sets, is_in_test_set);
}

}  // namespace

Setting Project::section(std::string_view key) const {
  const Setting* found = file.find(key);
  return found != nullptr ? *found : Setting{.place = fmt::format("{}: {}", file.place, key)};
}

Project make_unchecked_project(Setting file, const Path& folder, Purpose purpose,
                               ProgramHost host) {
  Project project{.file = std::move(file)};
  Subject& subject = project.subject;
  // The requested task is read first, because a script's survey fills in a task of its own.
  const bool is_regression_meant = asks_for_regression(project.file);
  if (const Setting* seed = project.file.find("seed")) {
    subject.seed = static_cast<std::uint64_t>(seed->integer(0, std::int64_t{1} << 53U));
  }
  if (project.file.find("program") != nullptr) {
    if (host.store.empty()) host.store = folder / ".deepassay";
    subject.program = open_program(project.file, folder, host, project.warnings);
    project.program = subject.program;
  } else {
    project.file.at("model");
  }
  const Setting training = project.section("training");
  read_recipe(training, {});  // A mistyped key is found before the data are read.

  subject.extensions = read_extensions(project.section("extensions"), folder, host);
  bool trains = needs_training(project.file, purpose);
  std::vector<RawSet> sets = read_data(project, folder, host);
  const RawSet& train = sets[Subject::train_index];
  subject.has_training_set = !train.stands_in;
  if (!is_regression_meant) refuse_multi_label(train);
  const Setting preprocess = project.section("preprocess");
  InputPreparation preparation(preprocess, train, folder);
  if (subject.program) {
    subject.graph = outline_of(*subject.program, project.file, train, preparation);
  } else {
    read_model(project, folder, preparation);
    check_width_without_ids(subject.graph, train);
    if (trains)
      set_starting_point(training, project.imported.has_value(), subject.graph, project.warnings);
    trains = trains && settle_retraining(project, purpose);
  }
  subject.recipe = read_recipe(training, saved_training(project, trains));
  if (subject.program)
    subject.recipe.optimizer.name =
        subject.program->description.value("optimizer", subject.recipe.optimizer.name);
  read_task_and_metric(project, sets);
  complete_recipe(training, subject.graph, subject.task, subject.recipe, project.warnings);
  if (trains)
    subject.augmentation = read_augmentation(project.section("augment"), train, subject.task,
                                             folder, project.warnings);

  for (const RawSet& set : sets) {
    std::vector<Input> inputs = preparation.prepare(set, subject.graph);
    if (subject.program) mark_ids(*subject.program, inputs);
    std::vector<float> targets = read_targets(set, subject.task);
    if (!subject.metric.is_defined_on(subject.task, targets)) {
      set.fail("the metric, {}, needs {}, which this set lacks; choose another metric",
               subject.metric.label(subject.task), subject.metric.type().requirement);
    }
    subject.sets.push_back(
        {set.name, std::make_shared<Dataset>(std::move(inputs), std::move(targets))});
  }
  for (const GraphInput& input : subject.graph.inputs)
    project.pipelines.push_back(preparation.pipeline(project.pipelines.size(), input.name));
  if (trains) {
    check_validation(subject, training);
    warn_of_held_out_classes(subject, project.warnings);
  } else {
    subject.recipe.validation_split = 0;
    subject.recipe.validation_data.clear();
  }
  warn_of_unnamed_classes(subject.task, project.warnings);
  project.file_saw_test_rows = file_saw_test_rows(project);
  present(project);
  return project;
}

Project make_project(Setting file, const Path& folder, Purpose purpose, ProgramHost host) {
  Project project = make_unchecked_project(std::move(file), folder, purpose, std::move(host));
  check_labels_against_file(project);
  return project;
}

Setting read_project_file(const Path& path) {
  if (!std::filesystem::exists(path)) {
    throw InputError(
        "{}: there is no such project file; name one with --project, or write one "
        "with 'deepassay init'",
        path.string());
  }
  Setting file = read_yaml(path);
  if (file.is_map() && file.find("subject_name") != nullptr) {
    throw InputError("{}: is a config of the dissertation's tool; use 'deepassay dissertation run'",
                     path.string());
  }
  return file;
}

}  // namespace deepassay
