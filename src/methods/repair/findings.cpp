#include <algorithm>
#include <cmath>

#include "methods/generation/result.hpp"
#include "methods/repair/result.hpp"
#include "report/numbers.hpp"

namespace deepassay::repair {

using report::format_percent;

std::optional<std::string> RepairResult::objection() const {
  if (regressed) return "it is worse on the test set";
  if (against_control.test.worse) return "it is worse than its control on the test set";
  if (against_control.fresh_search && against_control.fresh_search->worse)
    return "a fresh search breaks it more often than its control";
  if (against_control.held_out.worse) return "more training alone does better";
  if (!against_control.held_out.better) return "more training alone does about as well";
  return std::nullopt;
}

std::string RepairResult::headline() const {
  const std::optional<std::string> against = objection();
  return fmt::format(
      "The repaired model passes {} of {} and its control {}, {}",
      format_percent(repaired.held_out_accuracy), count_of(failures.held_out, "held-out failure"),
      format_percent(control.held_out_accuracy),
      against ? "but do not use it: " + *against : "with no significant loss on the test set");
}

Names RepairResult::comparison() const {
  Names sentences{
      fmt::format("On the test set it fixes {} and newly breaks {}; the control fixes {} "
                  "and breaks {}.",
                  count_of(repaired.test_change.fixed, "input"), repaired.test_change.broken,
                  control.test_change.fixed, control.test_change.broken)};
  if (before.fresh_failures && repaired.fresh_failures && control.fresh_failures) {
    sentences.push_back(fmt::format(
        "A fresh search from {} still makes it fail on {}, the control on {} and the old model on "
        "{}.",
        count_of(fresh_seeds, "test input"), *repaired.fresh_failures, *control.fresh_failures,
        *before.fresh_failures));
  }
  return sentences;
}

/// A repair that holds answers the finding on new failures. Any other is only noted.
void RepairResult::add_findings(report::Findings& findings, const GateNames& /*gates*/) const {
  report::Finding own{.check = "repair",
                      .title = headline(),
                      .details = comparison(),
                      .next = regressed ? "Keep your model, or repair it with a lower "
                                          "--learning-rate."
                                        : "Keep your model."};
  const auto answered =
      std::ranges::find(findings, generation::new_failures_check, &report::Finding::check);
  if (const std::optional<std::string> against = objection()) {
    if (answered != findings.end()) {
      answered->details.push_back("A repair was tried and is not recommended: " + *against + ".");
      // If the control loses test inputs too, the fine-tuning itself does harm.
      const bool is_too_fast = regressed || against_control.test.worse ||
                               control.test_change.broken > control.test_change.fixed;
      const double minutes = std::ceil(std::max(settings.budget, FineTuningSettings().budget) / 30);
      answered->next = fmt::format(
          "See that these labels still hold, and add such inputs to your tests. This tries the "
          "repair {}:",
          is_too_fast ? "more gently" : "for longer");
      answered->command =
          is_too_fast
              ? fmt::format("deepassay repair --learning-rate {:g}", settings.learning_rate / 10)
              : fmt::format("deepassay repair --rounds {} --budget {:.0f}m",
                            2 * std::max<std::size_t>(settings.rounds, 1), minutes);
    }
  } else {
    own.next = fmt::format("Try {} in place of your model.", saved_file_words(model_file));
    if (answered != findings.end()) {
      answered->details.push_back(fmt::format(
          "A repaired model passes {} of such failures that it never saw, and a control with as "
          "much training {}.",
          format_percent(repaired.held_out_accuracy), format_percent(control.held_out_accuracy)));
      answered->next = "See that these labels still hold, and try the repaired model:";
      answered->command = use;
    }
  }
  findings.push_back(std::move(own));
}

}  // namespace deepassay::repair
