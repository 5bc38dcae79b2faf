#include "methods/repair/result.hpp"

namespace deepassay::repair {

void PairedChange::declare(Fields& fields) {
  fields("fixed", fixed, "Inputs that failed and now pass");
  fields("broken", broken, "Inputs that passed and now fail");
  fields("p", p, "Of McNemar's exact test");
  fields("better", better, "Whether significantly more are fixed");
  fields("worse", worse, "Whether significantly more are broken");
}

void RepairScores::declare(Fields& fields) {
  fields("held_out_accuracy", held_out_accuracy, "The fraction of held-out failures that pass");
  fields("test_accuracy", test_accuracy, "The fraction of test inputs that pass");
  fields("test_metric", test_metric, "The project's metric on those");
  fields("test_change", test_change, "The change on them from `before`");
  fields.added("fresh_failures", fresh_failures,
               "The fresh search's seeds that it fails on, or was made to");
}

void ChangeFromControl::declare(Fields& fields) {
  fields("held_out", held_out, "On the held-out failures; each seed counts once in the test");
  fields("test", test, "On the test inputs");
  fields.added("fresh_search", fresh_search, "On the fresh search's seeds; null without one");
}

void FineTuningSettings::declare(Fields& fields) {
  fields("epochs", epochs, "Of fine-tuning in each round");
  fields("learning_rate", learning_rate, "At the start");
  fields("held_out", held_out, "The fraction of the failures that only judge the repair");
  fields("share", failure_fraction, "The fraction of an epoch's rows that are failures");
  fields("repeats", repeats, "Of each failure in an epoch of the last round");
  fields("vary", varies, "Whether the repeats of an image are turned, zoomed and shifted");
  fields("layers", layers, "Those that may change; null for all that the project trains");
  fields("threshold", threshold, "The error above which a regression fails");
  fields.added("rounds", rounds, "The most rounds");
  fields.added("budget", budget, "In seconds");
}

void FailureCounts::declare(Fields& fields) {
  fields("files", files, "The archives that were read");
  fields("read", read, "The distinct inputs in them");
  fields("trained", trained, "The failures that were learned from");
  fields("trained_seeds", trained_seeds, "The inputs that those were made from");
  fields("held_out", held_out, "The failures that only judge the repair");
  fields("held_out_seeds", held_out_seeds, "The inputs that those were made from");
}

void RepairResult::declare_body(Fields& fields) {
  fields("settings", settings, "As used");
  fields("failures", failures, "Where they came from, and how they were split");
  fields.added("rounds", rounds, "For each round, the failures that it made from training inputs");
  fields.added("why_no_search", why_no_search, "Why it could not search by itself, if so");
  fields.added("fresh_seeds", fresh_seeds, "The test inputs that the fresh search started from");
  fields("test_inputs", test_inputs, "The test inputs that are scored");
  fields("test_inputs_left_out", test_inputs_left_out, "The seeds of learned failures");
  fields("before", before, "The model under test");
  fields("repaired", repaired, "It, fine-tuned with the failures");
  fields("control", control, "It, fine-tuned without them");
  fields("against_control", against_control, "The change from the control to the repair");
  fields("regressed", regressed, "Whether the repair is significantly worse on the test set");
  fields.added("recommended", recommended, "Whether it beats its control, and loses to it nowhere");
  fields("fine_tunings_trained", fine_tunings_trained, "How many the store lacked, of two a round");
  fields("model_file", model_file, "The repaired model");
  fields.added("loading", loading, "For a script: the Python that loads that file into its model");
  fields.added("use", use, "A line that puts the file to use, from the working folder");
}

}  // namespace deepassay::repair
