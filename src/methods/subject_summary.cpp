#include "methods/subject_summary.hpp"

#include "project/program/extension.hpp"
#include "project/project.hpp"
#include "training/capabilities.hpp"

namespace deepassay {
namespace {

TrainingSummary summarize_training(const Subject& subject) {
  const Recipe& recipe = subject.recipe;
  const Capabilities trainer = capabilities_of(subject);
  TrainingSummary summary{.early_stopping = recipe.early_stopping.enabled()};
  if (trainer.can_set("epochs")) summary.epochs = recipe.epochs;
  if (trainer.can_set("batch_size")) summary.batch_size = recipe.batch_size;
  if (trainer.can_set("optimizer")) summary.optimizer = recipe.optimizer.name;
  if (trainer.can_set("learning_rate")) summary.learning_rate = recipe.optimizer.learning_rate;
  if (trainer.can_set("loss")) summary.loss = recipe.loss.name;
  return summary;
}

}  // namespace

void TrainingSummary::declare(Fields& fields) {
  fields("epochs", epochs, "This and the next four are null where a program does not tell");
  fields("batch_size", batch_size, "Rows in one training step");
  fields("optimizer", optimizer, "The optimiser's name");
  fields("learning_rate", learning_rate, "At the start of training");
  fields("loss", loss, "The loss function's name");
  fields("early_stopping", early_stopping, "Whether training can stop early");
}

void SubjectSummary::declare(Fields& fields) {
  fields("task", task, "What the model predicts");
  fields("metric", metric, "The metric's name in the project file");
  fields("metric_label", metric_label, "The metric as reports name it");
  fields("lower_is_better", lower_is_better, "Whether the metric is a loss or an error");
  fields("parameters", parameters, "How many parameters the model has");
  fields("training", training, "How it is trained");
  fields("program", program, "The name of the script or command that the project names");
  fields.added("program_kind", program_kind, "Whether that program is a script or a command");
  fields.added("trainer", trainer, "What trained the instances: engine, script or command");
  fields.added("uses_engine_copy", uses_engine_copy,
               "Whether the engine's copy of a script's training stood in for the script");
  fields.added("model_file", model_file, "The name of the model file that the project names");
  fields.added("file_saw_test_rows", file_saw_test_rows,
               "Whether the test set was split off the model file's training data");
  fields.added("retrained_as", retrained_as,
               "Sentences on how the retrained network differs from the one that was trained");
  fields("seed", seed, "The project's seed");
  fields.if_present("extensions", extensions, "Checksums of Python extensions, by kind and name");
}

std::optional<std::string> SubjectSummary::seen_rows_caveat(std::string_view set) const {
  if (!file_saw_test_rows || set != "test") return std::nullopt;
  return "The model file was trained on these test rows, so this describes it on training data, "
         "where it fails less often than on new data.";
}

SubjectSummary summarize_subject(const Project& project) {
  const Subject& subject = project.subject;
  SubjectSummary summary{
      .task = subject.task.kind(),
      .metric = subject.metric.name,
      .metric_label = subject.metric.label(subject.task),
      .lower_is_better = subject.metric.type().lower_is_better,
      .parameters = static_cast<std::int64_t>(parameter_count(subject.graph)),
      .training = summarize_training(subject),
      .trainer = describe_trainer(subject).kind,
      .file_saw_test_rows = project.file_saw_test_rows,
      .retrained_as = project.imported ? project.imported->retrained_as : Names(),
      .seed = subject.seed};
  if (project.program) {
    summary.program = project.program->name();
    summary.program_kind = project.program->kind();
    summary.uses_engine_copy = !describe_trainer(subject).program;
  } else if (project.imported) {
    const Setting& model = project.file.at("model");
    summary.model_file = Path((model.is_map() ? model.at("file") : model).text()).filename();
  }
  Keyed<Keyed<std::string>> extensions;
  for (const auto& own : subject.extensions) {
    auto kind = std::ranges::find(extensions, own->kind, &decltype(extensions)::value_type::first);
    if (kind == extensions.end()) kind = extensions.insert(kind, {own->kind, {}});
    kind->second.emplace_back(own->name, own->digest);
  }
  if (!extensions.empty()) summary.extensions = std::move(extensions);
  return summary;
}

}  // namespace deepassay
