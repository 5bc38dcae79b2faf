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

std::string ProjectResult::work_done() const {
  const std::string time = format_duration(timing.seconds);
  if (instances_trained + instances_reused == 0) return "Trained nothing, and took " + time + ".";
  return fmt::format("Trained {} and reused {}, in {}.", count_of(instances_trained, "instance"),
                     instances_reused, time);
}

std::shared_ptr<const Result> ResultKind::read(const Json& json) const {
  require_json(json.is_object(), "an object");
  std::unique_ptr<Result> result = make();
  Fields fields = Fields::reading(json);
  result->declare(fields);
  return result;
}

}  // namespace deepassay
