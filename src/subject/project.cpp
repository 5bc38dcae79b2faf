#include "subject/project.hpp"

#include <algorithm>

#include "core/hash.hpp"
#include "core/registry.hpp"
#include "formats/bytes.hpp"
#include "formats/yaml.hpp"
#include "program/extension.hpp"
#include "subject/augment_section.hpp"
#include "subject/extension_metric.hpp"
#include "subject/inputs.hpp"
#include "subject/model_section.hpp"
#include "subject/program_section.hpp"
#include "subject/starting_point.hpp"
#include "subject/targets.hpp"
#include "subject/training_section.hpp"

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

void warn_of_channel_order(const Graph& graph, Names& warnings) {
  for (const Layer& layer : graph.layers) {
    const GraphInput* input = find_named(graph.inputs, layer.inputs[0]);
    if (input == nullptr || !layer.type.ends_with("2d") || graph.layout != Layout::channels_last ||
        layer.fields.value("data_format", "") == "channels_first")
      continue;
    if ((input->shape[0] != 1 && input->shape[0] != 3) || input->shape[2] <= 4) continue;
    warnings.push_back(
        fmt::format("the input {} is read as an image of {} channels; if its channels come first, "
                    "set 'layout: channels_first' in the model",
                    to_text(input->shape), input->shape[2]));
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
    warn_of_channel_order(subject.graph, project.warnings);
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

/// As words, "10" comes before "2", so a class's name is not its index.
void check_numbers_as_names(const std::vector<RawSet>& sets, Names& warnings) {
  const Names& names = sets[0].class_names;
  const auto number = [](const std::string& name) { return parse_number(name); };
  if (!std::ranges::all_of(names,
                           [&](const std::string& name) { return number(name).has_value(); }) ||
      std::ranges::is_sorted(names, {}, number)) {
    return;
  }
  const std::string problem = fmt::format(
      "the training set's classes are numbered in the order of words ({}); list them under "
      "'classes' "
      "in the order of the model's outputs",
      quote(join_words(names, ", ")));
  for (const RawSet& set : sets) {
    if (set.class_names.empty()) set.fail("its labels are indices, but {}", problem);
  }
  warnings.push_back(problem);
}

void warn_of_misfits(Project& project) {
  const Subject& subject = project.subject;
  const Task& task = subject.task;
  if (!task.class_names.empty() && task.class_names.size() < task.classes) {
    project.warnings.push_back(fmt::format("the model has {} classes, but the data name only {}",
                                           task.classes, task.class_names.size()));
  }
  if (subject.program) return;
  const Optimizer& optimizer = subject.recipe.optimizer;
  const Setting training = project.section("training");
  const bool is_saved =
      training.find("optimizer") == nullptr && training.find("learning_rate") == nullptr;
  if (is_saved && optimizer.learning_rate < optimizer_preset(optimizer.name).learning_rate / 20) {
    project.warnings.push_back(
        fmt::format("the model file's learning rate is {:g}, which a callback may have lowered; "
                    "set 'learning_rate' to "
                    "the one that training starts with",
                    optimizer.learning_rate));
  }
}

std::vector<RawSet> read_data(Project& project, const Path& folder) {
  std::vector<RawSet> sets = read_sets(project.file.at("data"), folder, project.warnings);
  if (const Setting* classes = project.file.find("classes")) {
    name_classes(*classes, sets);
  } else {
    check_numbers_as_names(sets, project.warnings);
  }
  project.stored_sets = sets;
  if (const Setting* steps = project.file.find("preprocess_targets")) {
    for (RawSet& set : sets) preprocess_targets(*steps, set);
  }
  return sets;
}

/// Whether the model will be trained. Throws InputError if it must be, but has no data for that.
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

void read_task_and_metric(Project& project, const RawSet& train) {
  Subject& subject = project.subject;
  const std::optional<Metric> own = extension_metric(project.section("metric"), subject);
  Setting file = project.file;
  // A built-in metric may tell the task, and one of the user's does not.
  std::erase_if(file.children, [&](const Setting& entry) { return own && entry.name == "metric"; });
  subject.task = infer_task(file, subject.graph, subject.recipe.loss, train);
  subject.metric = own ? *own : read_metric(project.section("metric"), subject.task);
}

void warn_of_numbered_categories(const RawSet& train, Names& warnings) {
  const auto has_categories = [](const SourcedArray& input) {
    return std::ranges::count(input.categorical, true) > 0;
  };
  if (!train.stands_in || std::ranges::none_of(train.inputs, has_categories)) return;
  warnings.emplace_back(
      "without a training set, categories and gaps are filled in from the test set, which may "
      "differ from what the model was trained with");
}

}  // namespace

Setting Project::section(std::string_view key) const {
  const Setting* found = file.find(key);
  return found != nullptr ? *found : Setting{.place = fmt::format("{}: {}", file.place, key)};
}

Project make_project(Setting file, const Path& folder, Purpose purpose, ProgramHost host) {
  file.allow_only(
      {"model",    "program",      "data",       "task",        "metric",     "preprocess",
       "training", "seed",         "store",      "mutation",    "classes",    "preprocess_targets",
       "augment",  "localization", "generation", "metamorphic", "strengthen", "repair",
       "gates",    "pull_request", "slurm",      "extensions"});
  Project project{.file = std::move(file)};
  Subject& subject = project.subject;
  if (const Setting* seed = project.file.find("seed")) {
    subject.seed = static_cast<std::uint64_t>(seed->integer(0, std::int64_t{1} << 53U));
  }
  if (const Setting* program = project.file.find("program")) {
    if (purpose == Purpose::evaluation) {
      program->fail(
          "this command needs the model itself, not only its program; save the model, and write "
          "another project for it with 'deepassay init'");
    }
    if (host.store.empty()) host.store = folder / ".deepassay";
    subject.program = open_program(project.file, folder, host, project.warnings);
  } else {
    project.file.at("model");
  }
  const Setting training = project.section("training");
  read_recipe(training, {});  // A mistyped key is found before the data are read.

  subject.extensions = read_extensions(project.section("extensions"), folder, host);
  const bool trains = needs_training(project.file, purpose);
  const std::vector<RawSet> sets = read_data(project, folder);
  const RawSet& train = sets[Subject::train_index];
  subject.has_training_set = !train.stands_in;
  warn_of_numbered_categories(train, project.warnings);
  const Setting preprocess = project.section("preprocess");
  InputPreparation preparation(preprocess, train, folder);
  if (subject.program) {
    subject.graph = outline_of(*subject.program, project.file, train, preparation);
  } else {
    read_model(project, folder, preparation);
    if (trains)
      set_starting_point(training, project.imported.has_value(), subject.graph, project.warnings);
  }
  subject.recipe = read_recipe(training, saved_training(project, trains));
  if (subject.program)
    subject.recipe.optimizer.name =
        subject.program->description.value("optimizer", subject.recipe.optimizer.name);
  read_task_and_metric(project, train);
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
  warn_of_misfits(project);
  if (subject.has_training_set && subject.test()->digest() == subject.train()->digest()) {
    project.warnings.emplace_back(
        "the test set is the training set, so its scores will flatter it");
  }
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

Project load_project(const Path& path, Purpose purpose) {
  return make_project(read_project_file(path), path.parent_path(), purpose);
}

}  // namespace deepassay
