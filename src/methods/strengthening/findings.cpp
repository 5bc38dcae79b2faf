#include "methods/mutation/result.hpp"
#include "methods/strengthening/result.hpp"

namespace deepassay::strengthening {

std::string SplitRenaming::sentence() const {
  return fmt::format(
      "Under 'data', {0} is split off the training set. Do not remove that entry, or its rows are "
      "trained on: rename it to {1}, and add the saved set below it as {0}.",
      quote(old_name), quote(new_name));
}

std::string StrengtheningResult::headline() const {
  const std::string survivors = count_of(targets, "killable survivor");
  if (targets == 0 && !noticed.empty()) {
    return fmt::format("The set {} needs no new input: other measures of it notice its {}",
                       quote(set), count_of(noticed.size(), "killable survivor"));
  }
  if (targets == 0) {
    return fmt::format("The set {} already kills every mutant that the training set kills",
                       quote(set));
  }
  const std::optional<Confirmation> confirmed = confirmation();
  if (!confirmed)
    return fmt::format("No input was found that helps the set {} with its {}", quote(set),
                       survivors);
  std::string text = fmt::format(
      "With {}, the set {} kills {} of its {}",
      count_of(added.size(), source == CandidateSource::pool ? "more input" : "generated input"),
      quote(set), targets_killed.value_or(0), survivors);
  const std::size_t expected =
      confirmed->before.killed + targets_killed.value_or(0) - targets_killed_before.value_or(0);
  if (confirmed->after.killed > std::max(expected, confirmed->before.killed)) {
    text += fmt::format(", and {} mutants in all instead of {}", confirmed->after.killed,
                        confirmed->before.killed);
  }
  if (confirmed->control.after.killed) text += ", but also the control, so that may be chance";
  if (confirmed->after.killed < confirmed->before.killed)
    text += "; in all it kills fewer mutants than before, so do not use it";
  return text;
}

/// Strengthening has no finding of its own. It answers the campaign's finding on survivors.
void StrengtheningResult::add_findings(report::Findings& findings,
                                       const GateNames& /*gates*/) const {
  if (!added_file || targets_killed <= targets_killed_before) {
    report::advise(findings, mutation::missed_faults_check,
                   "'strengthen' found no inputs that catch them, so these faults may be too mild "
                   "to matter. If you have more labelled inputs, let it choose among those:",
                   "deepassay strengthen --pool FILE");
    return;
  }
  const std::optional<Confirmation> confirmed = confirmation();
  if (confirmed &&
      (confirmed->control.after.killed || confirmed->after.killed < confirmed->before.killed))
    return;
  report::advise(findings, mutation::missed_faults_check,
                 fmt::format("{}. Look them over, and add {} to your tests.{}", headline(),
                             saved_file_words(*added_file),
                             keep_split_as ? " " + keep_split_as->sentence() : ""),
                 std::nullopt);
}

}  // namespace deepassay::strengthening
