#include "report/tested.hpp"

#include <fmt/format.h>

#include <cmath>

#include "report/findings.hpp"

namespace deepassay::report {
namespace {

/// Null where the result lacks it.
Json of_subject(const Json& result, const char* key) {
  return result.value(Json::json_pointer("/subject") / key, Json());
}

std::string file_sentence(const Json& file, const Json& name) {
  const std::string opening = "The model file " + (name.is_null() ? "" : text_of(name) + " ");
  if (!std::isfinite(number_from(file.at("metric"))))
    return opening + "has no score: its outputs, or their metric, are not finite.";
  const Json& guess = file.at("constant_guess");
  const bool is_comparable =
      !guess.is_null() && guess.at("metric_label") == file.at("metric_label");
  return fmt::format(
      "{}scores {} {} on {}{}.", opening, text_of(file.at("metric_label")),
      format_metric(file.at("metric")),
      file.at("saw_test_rows") == true ? "rows split off its training data, which is no test score"
                                       : count_of(file.at("inputs"), "test input"),
      is_comparable ? "; a constant guess scores " + format_metric(guess.at("value")) : "");
}

bool has_retrained(const Json& run) {
  const Json& results = run.at("results");
  return !run.at("overlap").is_null() &&
         (results.contains("mutation") || results.contains("metamorphic"));
}

std::string scope_with_file(const Json& run) {
  const Json& role = run.at("model_file").at("role");
  if (role == "start")
    return "Tested: our fine-tuning of that file. The file is only where it starts, so no gate "
           "judges the file.";
  if (role == "layers")
    return "Tested: our training of that file's layers. The project leaves its weights out of the "
           "gates.";
  return fmt::format(
      "Tested: that file{}. This says nothing about the code that trained it.",
      has_retrained(run) ? ", and our retraining of it by the project's settings" : "");
}

std::string scope_sentence(const Json& run) {
  if (!run.at("model_file").is_null()) return scope_with_file(run);
  const Json program = of_subject(run, "program");
  if (program.is_null())
    return "Tested: the layers and the training that the project file describes, on our engine.";
  const Json trainer = of_subject(run, "trainer");
  return fmt::format("Tested: the {} {}.{}", trainer == "command" ? "command" : "script",
                     text_of(program),
                     trainer == "engine" && run.at("results").contains("mutation")
                         ? " Its mutants were trained on our engine's copy of its training."
                         : "");
}

}  // namespace

Names tested_sentences(const Json& run) {
  Names sentences;
  if (const Json& file = run.at("model_file"); !file.is_null())
    sentences.push_back(file_sentence(file, of_subject(run, "model_file")));
  sentences.push_back(scope_sentence(run));
  if (has_retrained(run)) std::ranges::move(retrained_as(run), std::back_inserter(sentences));
  return sentences;
}

std::string tested_training(const Json& result) {
  if (const Json program = of_subject(result, "program"); !program.is_null())
    return text_of(program);
  return of_subject(result, "model_file").is_null() ? "the model or its training"
                                                    : "the model, as our engine runs and trains it";
}

Names retrained_as(const Json& result) {
  const Json sentences = of_subject(result, "retrained_as");
  return sentences.is_null() ? Names() : sentences.get<Names>();
}

bool rests_on_seen_rows(const Json& result) {
  return of_subject(result, "file_saw_test_rows") == true &&
         result.value(Json::json_pointer("/settings/set"), "test") == "test";
}

}  // namespace deepassay::report
