#include "app/gates/file_gates.hpp"

#include <cmath>

namespace deepassay::gating {
namespace {

constexpr const char* no_test_score =
    "The test set is split off the data that the model file was trained on, so the file has no "
    "test score. Name data that it has not seen as 'data: test'; if it has not seen these, "
    "add 'unseen: true' to the split.";

/// If we had to guess how words are numbered, a failure may be our fault. A wrong guess can only
/// harm the file's score, so a pass stands.
Gate unless_words_are_guessed(const mutation::FileScore& file, Gate gate) {
  if (gate.verdict != GateVerdict::fail || !file.guessed_vocabulary) return gate;
  return Gate::unanswered(gate.name, gate.reason +
                                         " But the words may be numbered otherwise than in its "
                                         "training; give 'tokenize' the model's 'vocabulary'.");
}

}  // namespace

Gate model_file_gate(const mutation::FileScore& file, bool allows_weak) {
  using Standing = mutation::GuessComparison::Standing;
  constexpr std::string_view name = "model_file";
  if (!std::isfinite(file.metric))
    return Gate::of(
        name, false,
        fmt::format("The model file's outputs, or their {}, are not finite on the test set.",
                    file.metric_label));
  const auto& guess = file.constant_guess;
  const Standing standing = guess && !allows_weak ? guess->file_is : Standing::better;
  const std::string scores =
      guess ? fmt::format("The model file's {} is {:.4g}, and that of a constant guess is {:.4g}",
                          guess->metric_label, guess->file, guess->value)
            : fmt::format("The model file's {} is {:.4g}", file.metric_label, file.metric);
  if (const auto& swapped = file.swapped_classes)
    return Gate::of(
        name, false,
        fmt::format("{}. It takes most of the class {} for {}, and the other way round.", scores,
                    quote(swapped->at(0)), quote(swapped->at(1))));
  if (standing == Standing::no_better)
    return unless_words_are_guessed(
        file, Gate::of(name, false, scores + ", so the file is no better than guessing."));
  if (file.saw_test_rows) return Gate::unanswered(name, no_test_score);
  if (standing == Standing::unclear)
    return Gate::unanswered(name, fmt::format("{}. On {}, that lead may be chance.", scores,
                                              count_of(file.inputs, "test input")));
  return Gate::of(name, true, scores + ".");
}

Gate file_bound_gate(const mutation::FileScore& file, double bound) {
  const Gate gate = bound_gate("metric", "the model file's " + file.metric_label, file.metric,
                               bound, file.lower_is_better);
  // Rows that the file was trained on can only flatter it, so a failure on them stands.
  if (gate.verdict == GateVerdict::pass && file.saw_test_rows)
    return Gate::unanswered("metric", no_test_score);
  return unless_words_are_guessed(file, gate);
}

}  // namespace deepassay::gating
