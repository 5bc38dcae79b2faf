#include "methods/result.hpp"

namespace deepassay {

void Result::declare(Fields& fields) {
  int format = result_format_version;
  std::string name = kind();
  fields("format_version", format, "It rises only if a reader of the older format would go wrong");
  fields("kind", name, "Which kind of result it is");
  declare_fields(fields);
}

void Result::declare_version(Fields& fields) {
  fields("deepassay_version", version, "The version that computed it");
}

Json result_json(const Result& result) { return write_json(result); }

void Timing::declare(Fields& fields) { fields("seconds", seconds, "How long the command took"); }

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
  fields.added("trainer", trainer, "What trained the instances: engine, script or command");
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

void ProjectResult::declare_fields(Fields& fields) {
  declare_version(fields);
  if (fields.has("subject", has_project)) {
    fields("instances_trained", instances_trained, "How many models this command trained");
    fields("instances_reused", instances_reused, "How many it found in the store");
  }
  fields("timing", timing, "All that depends on the machine's speed");
  if (has_project) fields("subject", subject, "What was tested");
  fields("warnings", warnings, "Things that are allowed, but probably not meant");
  declare_body(fields);
}

std::shared_ptr<const Result> ResultKind::read(const Json& json) const {
  require_json(json.is_object(), "an object");
  std::unique_ptr<Result> result = make();
  Fields fields = Fields::reading(json);
  result->declare(fields);
  return result;
}

}  // namespace deepassay
