#include "app/run/result.hpp"

#include <algorithm>

#include "app/publish.hpp"
#include "app/registry.hpp"
#include "report/render.hpp"

namespace deepassay {

/// A step's result is read by the kind that it names.
template <>
struct Codec<std::shared_ptr<const Result>> {
  static Json write(const std::shared_ptr<const Result>& result) { return result_json(*result); }
  static std::shared_ptr<const Result> read(const Json& json) {
    require_json(json.is_object() && json.contains("kind"), "a result");
    return app::get_kind(read_json<std::string>(json.at("kind"))).read(json);
  }
  static std::string describe(std::vector<FieldDescription>& /*rows*/,
                              const std::string& /*path*/) {
    return "result";
  }
};

}  // namespace deepassay

namespace deepassay::app {

void Provenance::declare(Fields& fields) {
  fields("command", command, "The command line");
  fields("numerics_version", numerics_version, "It changes whenever the engine's numbers do");
  fields("device", device, "What --device named");
  fields("cpu", cpu, "The type of processor");
  fields("framework", framework, "The framework of a script, with its version");
  fields("digests", digests, "Of the sets, the model's weights, the program and the extensions");
  fields("project_text", project_text,
         "The project file, without the values of `program.environment`");
}

void RunResult::declare_body(Fields& fields) {
  fields.added("model_file", model_file, "The model file's own score on the test set");
  fields.added("overlap", overlap, "The test rows that are training rows; null without those");
  fields("budget", budget, "For all steps, in seconds");
  fields("steps", steps, "In the order in which they ran");
  fields("repeat", repeat, "What it takes to repeat the run");
  fields("results", results, "Each step's own result, by its kind");
  fields("gates", gates, "Each gate that applies");
  fields("verdict", verdict, "That of the worst gate");
  fields("findings", findings, "The gravest first");
  fields.added("tested", tested, "Sentences on the model file's score, and on what was tested");
}

OutputFiles RunResult::files() const {
  OutputFiles made{{"junit.xml", junit_xml(*this, gates, tested)},
                   {"summary.md", report::render_markdown(summary())}};
  for (const auto& [name, result] : results) made.merge(table_files(name, result_json(*result)));
  RunResult alone = *this;
  alone.results.clear();
  Json own = result_json(alone);
  own.erase("results");
  made.merge(table_files(kind(), own));
  return made;
}

void ComparisonResult::declare_fields(Fields& fields) {
  declare_version(fields);
  fields("verdict", verdict, "That of the worst gate");
  fields("gates", gates, "`baseline_metric` and `baseline_k_score`, or else `baseline`");
}

Outcome gated_outcome(std::shared_ptr<const Result> result, const gating::Gates& gates) {
  const gating::GateVerdict verdict = overall_verdict(gates);
  if (verdict == gating::GateVerdict::pass) return {std::move(result)};
  const std::string& reason = std::ranges::find(gates, verdict, &gating::Gate::verdict)->reason;
  if (verdict == gating::GateVerdict::fail)
    return {std::move(result), Exit::gate_failed, "failed: " + reason};
  return {std::move(result), Exit::unfinished, "error: inconclusive: " + reason};
}

std::string settings_line(const Result& result) {
  return settings_line(result_json(result).value("settings", Json::object()));
}

std::string settings_line(const Json& settings) {
  Names parts;
  for (const auto& [key, value] : settings.items()) {
    if (value.is_null()) continue;
    std::string text = value.is_string() ? value.get<std::string>() : to_text(value);
    if (value.is_number_float()) text = format_number(value.get<double>());
    parts.push_back(fmt::format("{} {}", key, text));
  }
  return join_words(parts, ", ");
}

}  // namespace deepassay::app
