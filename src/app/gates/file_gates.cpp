#include "app/gates/file_gates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/gates/gates.hpp"
#include "core/text.hpp"
#include "stats/describe.hpp"
#include "stats/distributions.hpp"

namespace deepassay::gating {
namespace {

constexpr std::string_view no_test_score =
    "The test set is split off the data that the model file was trained on, so the file has no "
    "test score. Name data that it has not seen as 'data: test'; if it has not seen these, "
    "add 'unseen: true' to the split.";

std::string label_of(const Json& file) { return file.at("metric_label"); }

/// Words that are numbered otherwise than in training can only harm the file, so a pass stands.
Json unless_words_are_guessed(const Json& file, const Json& judged) {
  if (judged.at("verdict") != "fail" || !file.value("guessed_vocabulary", false)) return judged;
  return gate(judged.at("name").get<std::string>(), std::nullopt,
              judged.at("reason").get<std::string>() +
                  " But the words may be numbered otherwise than in its training; give 'tokenize' "
                  "the model's 'vocabulary'.");
}

}  // namespace

Json tested_file(const Json& run) {
  const Json file = run.value("model_file", Json());
  return file.is_object() && file.value("role", "tested") == "tested" ? file : Json();
}

Json model_file_gate(const Json& file, bool allows_weak) {
  constexpr std::string_view name = "model_file";
  const double value = number_from(file.at("metric"));
  if (!std::isfinite(value))
    return gate(
        name, false,
        fmt::format("The model file's outputs, or their {}, are not finite on the test set.",
                    label_of(file)));
  const Json& guess = file.at("constant_guess");
  const bool must_beat_guess = !guess.is_null() && !allows_weak;
  const std::string scores =
      guess.is_null()
          ? fmt::format("The model file's {} is {:.4g}", label_of(file), value)
          : fmt::format("The model file's {} is {:.4g}, and that of a constant guess is {:.4g}",
                        label_of(guess), number_from(guess.at("file")),
                        number_from(guess.at("value")));
  if (const Json& swapped = file.at("swapped_classes"); !swapped.is_null())
    return gate(name, false,
                fmt::format("{}. It takes most of the class {} for {}, and the other way round.",
                            scores, quote(swapped.at(0).get<std::string>()),
                            quote(swapped.at(1).get<std::string>())));
  if (must_beat_guess && guess.at("file_is") == "no_better")
    return unless_words_are_guessed(
        file, gate(name, false, scores + ", so the file is no better than guessing."));
  if (file.at("saw_test_rows") == true) return gate(name, std::nullopt, std::string(no_test_score));
  if (must_beat_guess && guess.at("file_is") == "unclear")
    return gate(name, std::nullopt,
                fmt::format("{}. On {}, that lead may be chance.", scores,
                            count_of(file.at("inputs"), "test input")));
  return gate(name, true, scores + ".");
}

Json file_bound_gate(const Json& file, double bound) {
  Json judged = bound_gate("metric", "the model file's " + label_of(file), file.at("metric"), bound,
                           file.at("lower_is_better"));
  // Rows that it has seen can only flatter it, so a failure stands.
  if (judged.at("verdict") == "pass" && file.at("saw_test_rows") == true)
    return gate("metric", std::nullopt, std::string(no_test_score));
  return unless_words_are_guessed(file, judged);
}

Json file_for_baseline(const Json& file) {
  if (file.is_null() || file.value("saw_test_rows", false)) return nullptr;
  Json kept = Json::object();
  for (const char* key : {"metric", "metric_label", "inputs", "standard_error"})
    kept[key] = file.at(key);
  return kept;
}

Json file_baseline_gate(const Json& baseline, const Json& file) {
  constexpr std::string_view name = "baseline_metric";
  const std::vector<double> originals = baseline.at("original");
  // Without a score of its own, a file is held to the originals, as if it were one of them.
  const bool has_score = baseline.contains("model_file");
  const Json& earlier = has_score ? baseline.at("model_file") : baseline;
  const double before = has_score ? number_from(earlier.at("metric")) : stats::mean(originals);
  const double after = number_from(file.at("metric"));
  if (!std::isfinite(after))
    return gate(name, false, fmt::format("The model file's {} is not finite.", label_of(file)));
  // The originals of a pull request may have been scored on a sample of the same set.
  const bool may_be_sample = !has_score && baseline.at("pull_request") == true;
  if (!std::isfinite(before) || label_of(earlier) != label_of(file) ||
      (earlier.at("inputs") != file.at("inputs") && !may_be_sample))
    return gate(name, std::nullopt,
                "The baseline has no score by this metric and test set for the model file.");
  // A newer file is another training, and differs from the older as two originals do.
  const auto count = static_cast<double>(originals.size());
  const double seeds =
      stats::student_critical(0.05, count - 1) * std::sqrt(2 * stats::sample_variance(originals));
  const double noise =
      std::max(seeds, number_from(file.at("standard_error")) * (has_score ? 1 : 2));
  const double loss = (before - after) * (baseline.at("lower_is_better") == true ? -1 : 1);
  const char* extent = loss > noise ? "a loss beyond" : "no loss beyond";
  Json json = gate(
      name, loss <= noise,
      has_score ? fmt::format("The model file's {} goes from {:.4g} to {:.4g}: {} the noise of "
                              "seeds.",
                              label_of(file), before, after, extent)
                : fmt::format("The model file's {} is {:.4g}, and that of the baseline's originals "
                              "{:.4g}: {} the noise of seeds. A new baseline would hold the file's "
                              "own score.",
                              label_of(file), after, before, extent));
  json["model_file"] = {{"before", before}, {"after", after}};
  return json;
}

Json both_gates(const Json& on_file, Json on_originals) {
  on_originals["verdict"] = overall_verdict(Json::array({on_file, on_originals}));
  on_originals["reason"] =
      on_file.at("reason").get<std::string>() + " " + on_originals.at("reason").get<std::string>();
  if (on_file.contains("model_file")) on_originals["model_file"] = on_file.at("model_file");
  return on_originals;
}

}  // namespace deepassay::gating
