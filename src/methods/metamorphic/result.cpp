#include "methods/metamorphic/result.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace deepassay::metamorphic {

void RunCurves::declare(Fields& fields) {
  fields("variant", variant, "The variant of the data that it trained on");
  fields("seed", seed, "Tells a variant's runs apart");
  fields("held_out_loss", held_out_loss, "Pairs of a step and a loss, averaged down to 200");
  fields("training_loss", training_loss, "The same for the training loss");
}

void CurveTest::declare(Fields& fields) {
  fields("p", p, "The test's p-value");
  fields("ratio", ratio, "The worst late loss over the best, or the spread over the trusted one");
  fields("fails", fails, "Whether this test fails the check");
}

void ViolationExample::declare(Fields& fields) {
  fields("seed_row", seed_row, "The row of the test set that was changed");
  fields("before", before, "The prediction for that row");
  fields("after", after, "The prediction after the change");
  fields.if_present("seed_png", seed_png, "For images, that row as a PNG in base 64");
  fields.if_present("png", png, "The changed image, likewise");
}

void CheckEvidence::declare(Fields& fields) {
  fields.if_present("loss_deviation", loss_deviation,
                    "determinism with --full: the deviation of five runs' test loss");
  fields.if_present("parts", parts, "training_data: how many parts were altered");
  fields.if_present("without_influence", without_influence,
                    "training_data: the parts whose labels changed nothing");
  if (FaultPlace* seen = fields.group("file", place)) {
    fields("file", seen->file, "For a fault in the script's own run, its file");
    fields("line", seen->line, "Its line in that file");
    fields.if_present("cell", seen->cell, "In a notebook, the cell in which that line is counted");
  }
  fields.if_present("factor", factor, "penalty: its gradient as a multiple of the weights");
  fields.if_present("share", penalized_fraction, "penalty: the fraction of weights that have it");
  fields.if_present("rates", learning_rates, "learning_rate: pairs of a step and a learning rate");
  fields.if_present("without_gradient", without_gradient,
                    "gradients: the parameters that the data give none");
  fields.if_present("not_trained", not_trained, "gradients: how many parameters are frozen");
  fields.if_present("balanced_accuracy", balanced_accuracy,
                    "learns: a classifier's accuracy, averaged over the classes");
  fields.if_present("chance", chance, "learns: that of a guess");
  fields.if_present("error_ratio", error_ratio,
                    "learns: a regression's squared error over that of guessing the mean");
  fields.if_present("inputs", inputs,
                    "repeatable, batch_mates, svm_* and your own: how many inputs were compared");
  fields.if_present("violations", violations, "How many of their predictions changed");
  fields.if_present("largest_change", largest_change, "The most that an output moved");
  if (SavedViolations* own = fields.group("examples", saved)) {
    fields("examples", own->examples, "Your own relations: up to 20 violations");
    fields("failures_file", own->failures_file, "The npz file with all violating inputs");
    fields("images_folder", own->images_folder, "The folder with those as images");
  }
  fields.if_present("source_loss", source_loss, "normalize and scale: the test loss before");
  fields.if_present("loss", loss, "normalize and scale: the test loss furthest from that");
  if (CurveSpread* curves = fields.group("criterion", spread)) {
    fields("criterion", curves->criterion, "Checks on loss curves: the criterion that decided");
    fields("sigma_max", curves->sigma_max, "The largest deviation of the loss across variants");
    fields("at_step", curves->at_step, "The step at which it occurs");
    fields("sigma_late", curves->sigma_late, "That deviation, averaged over the last third");
    fields("threshold", curves->threshold, "The bound for sigma_max");
    fields("own_seeds", curves->own_seeds, "The test of the variants against their seeds");
    fields("trusted", curves->trusted, "The test against a trusted version's curves");
  }
  fields.if_present("runs", runs, "learns and checks on loss curves: each run's curves");
}

void CheckResult::declare(Fields& fields) {
  fields("name", name, "The name of the check or of your relation");
  fields("verdict", verdict, "What it concluded");
  fields("reason", reason, "What was seen, or why nothing was");
  fields("kind", kind, "What it looks at");
  fields("expected", expected, "What a correct program does");
  fields("cause", cause, "The usual causes of a failure");
  evidence.declare(fields);
}

std::string CheckResult::verdict_word() const {
  constexpr std::array words{"passed", "FAILED", "inconclusive", "not applicable"};
  return words.at(static_cast<std::size_t>(verdict));
}

void VerdictCounts::declare(Fields& fields) {
  fields("pass", pass, "Checks that found nothing");
  fields("fail", fail, "Checks that found a fault");
  fields("inconclusive", inconclusive, "Checks that ran without an answer");
  fields("not_applicable", not_applicable, "Checks whose precondition does not hold");
}

void CheckSettingsSummary::declare(Fields& fields) {
  fields("full", full, "Whether --full was given");
  fields("alpha", alpha, "The most that the probability of any false alarm may be");
  fields("level", level, "The significance level of each statistical test");
  fields("seeds", seeds, "Trainings of each variant");
}

void MetamorphicResult::declare_body(Fields& fields) {
  fields.if_present("curves_read", curves_read, "With --curves, that file");
  if (CheckSettingsSummary* given = fields.group("settings", settings)) {
    fields("settings", *given, "Left out with --curves. The instance counts include short runs");
    fields("curves_file", curves_file, "The CSV file with the curves of MR-1 and MR-2");
  }
  fields("counts", counts, "How many checks have each verdict");
  fields("checks", checks,
         "The chosen checks; further fields appear only where they were measured");
}

void MetamorphicResult::add(CheckResult check) {
  const std::array counters{&counts.pass, &counts.fail, &counts.inconclusive,
                            &counts.not_applicable};
  ++*counters.at(static_cast<std::size_t>(check.verdict));
  checks.push_back(std::move(check));
}

std::vector<CheckResult> MetamorphicResult::checks_with(CheckVerdict verdict) const {
  std::vector<CheckResult> found;
  std::ranges::copy_if(checks, std::back_inserter(found),
                       [&](const CheckResult& check) { return check.verdict == verdict; });
  return found;
}

std::string MetamorphicResult::headline() const {
  const std::size_t run = counts.pass + counts.fail + counts.inconclusive;
  if (run == 0) return "No check applies";
  const std::string open =
      counts.inconclusive == 0 ? "" : fmt::format(", and {} gave no answer", counts.inconclusive);
  return fmt::format("{} of {} {}{}", counts.fail > 0 ? counts.fail : counts.pass,
                     count_of(run, "check"), counts.fail > 0 ? "failed" : "passed", open);
}

void TrialCost::declare(Fields& fields) {
  fields("trainings", trainings,
         "Whole trainings that are not stored; a few epochs are a fraction");
  fields("short_runs", short_runs, "Runs of a few steps, or of none, that are not stored");
}

void PlannedCheck::declare(Fields& fields) {
  fields("name", name, "The name of the check or of your relation");
  fields("applies", applies, "Whether it would run");
  fields("reason", reason, "Why it would not");
  cost.declare(fields);
}

void TrialEstimate::declare(Fields& fields) {
  cost.declare(fields);
  fields("seconds_per_training", seconds_per_training, "Null if it is not known without training");
  fields("workers", workers, "How many trainings run at once");
  fields("seconds", seconds, "How long the trainings would take");
}

void MetamorphicPlan::declare_body(Fields& fields) {
  fields("settings", settings, "As for the run itself");
  fields("checks", checks, "The chosen checks");
  fields("estimate", estimate, "The total, in which a run that checks share counts once");
}

}  // namespace deepassay::metamorphic
