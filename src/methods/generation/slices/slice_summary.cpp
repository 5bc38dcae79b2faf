#include "methods/generation/slices/slice_summary.hpp"

namespace deepassay::generation {

void ConditionSummary::declare(Fields& fields) {
  fields("feature", feature, "The feature's name, or the word that a text has");
  fields("words", words, "The condition as a clause");
  fields("low", low, "For a number, its least value; a date is in seconds since 1970");
  fields("high", high, "For a number, the value that it stays below");
  fields("level", level, "For a category, its value");
}

void SliceInTraining::declare(Fields& fields) {
  fields("rows", rows, "The training rows in it, estimated from at most 20,000");
  fields("fraction", fraction, "Their fraction of the training set");
  fields("thin", thin,
         "That is clearly under half of its fraction here, or of that of the average class");
}

void SliceSummary::declare(Fields& fields) {
  fields("description", description, "Its conditions, or its confusion, in words");
  fields("inputs", inputs, "The studied inputs in it");
  fields("failures", failures, "Those that fail; for a confusion, those that get that answer");
  fields("rate", rate, "The fraction that fails");
  fields("rate_elsewhere", rate_elsewhere, "The same for the other inputs");
  fields("excess_failures", excess_failures,
         "The failures that it accounts for, beyond those that a clearer slice does");
  fields("p", p, "Of Fisher's exact test, corrected for all slices that were tried");
  fields("conditions", conditions, "One or two, all of which hold");
  fields("overlapping", overlapping,
         "The slices that were merged into it, since they share most of their failures");
  fields("taken_for", taken_for, "For a confusion, the index of the class that the model answers");
  fields("usual_mistake", usual_mistake, "What most of its failures have in common, in a sentence");
  fields("other_trainings", other_trainings, "The stored instances beside the studied model");
  fields("weak_in", weak_in, "How many of those are clearly worse in it too");
  fields("training", training, "Null if the training set cannot be sliced so");
  fields("pandas_filter", pandas_filter, "For columns of a table `df`, the rows in it");
  fields("map_features", map_features, "Those of its features that `--features` takes");
  fields("examples", examples, "Up to six of its failures");
  fields("rows_file", rows_file, "All its rows as a CSV table");
}

}  // namespace deepassay::generation
