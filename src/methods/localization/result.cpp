#include "methods/localization/result.hpp"

namespace deepassay::localization {

void Suspect::declare(Fields& fields) {
  fields("layer", layer, "The neuron's layer");
  fields("index", index, "Its unit or channel there");
  fields("score", score, "Higher is more suspicious; null for the formula `random`");
  fields("cf", cf, "The failing inputs on which it is active");
  fields("uf", uf, "The failing inputs on which it is inactive");
  fields("cs", cs, "The passing inputs on which it is active");
  fields("us", us, "The passing inputs on which it is inactive");
  fields("stability", stability, "The fraction of resamples in which it stays a suspect");
}

void Silencing::declare(Fields& fields) {
  fields("failing", failing, "The failing inputs that were tried");
  fields("passing", passing, "The passing inputs, of any class, that were tried");
  fields("fixed", fixed, "The failing ones that pass without the suspects");
  fields("broken", broken, "The passing ones that fail without them");
  fields("random_fixed", random_fixed, "The mean fixed by random neurons of the same layers");
  fields("random_broken", random_broken, "The mean broken by those");
}

void SynthesisScore::declare(Fields& fields) {
  fields("predictions", predictions, "The class, the outputs or a mask's error for each new input");
  fields("failures", failures, "How many of them fail");
  fields("hits", hits, "For a confusion, how many are taken for its wrong class");
  fields("loss", loss, "Their mean loss");
  fields("accuracy", accuracy, "The fraction that pass");
  fields("mean_l1", mean_l1, "The mean of an input's summed changes, in units of their ranges");
}

void SynthesisExample::declare(Fields& fields) {
  fields("seed_row", seed_row, "The row that it was made from");
  fields("target", target, "That row's class or targets");
  fields("prediction", prediction, "The model's class or outputs");
  fields("fails", fails, "Whether it fails");
  fields("seed_png", seed_png, "The seed's picture, in base 64");
  fields("png", png, "Its own picture");
  fields.added("description", description,
               "For several labels or a mask: what went wrong, in words");
}

void SynthesisSummary::declare(Fields& fields) {
  fields("seed_inputs", seed_inputs, "The rows that synthesis starts from");
  exact.declare(fields);
  fields("stored", stored, "The same figures after rounding to the set's type");
  fields("examples", examples, "Up to 10 images, for the page");
}

void SuspectList::declare(Fields& fields) {
  fields("class", focus.label, "The true class's index; null for any");
  fields("misclassified_as", focus.predicted, "The predicted class's index; null for any");
  fields("status", status, "Whether neurons could be ranked");
  fields("passing", passing, "Its passing inputs");
  fields("failing", failing, "Its failing inputs");
  fields("loss", loss, "The mean loss on both");
  fields("accuracy", accuracy, "The fraction that pass");
  fields("suspects", suspects, "The most suspicious neurons first");
  fields("tie_at_cut", tie_at_cut, "Whether the next neuron scores as the last suspect does");
  fields("overlap_with_class", overlap_with_class, "The suspects that its class has too");
  fields("layer_scores", layer_scores, "The best score in each layer");
  fields("examined", examined, "Whether the next four fields are filled in");
  fields("score_map", score_map,
         "Each layer's scores; for over 128 neurons, the best of each run of neighbours");
  fields("stability", stability, "The mean of the suspects' stability");
  fields("silencing", silencing, "What setting the suspects' outputs to 0 does");
  fields("synthesis", synthesis, "The inputs that press on the suspects, before rounding");
}

void CountedLayer::declare(Fields& fields) {
  fields("name", name, "The layer's name");
  fields("neurons", neurons, "Its units or channels");
  fields("dead", dead, "The indices of those that fire on no input");
}

void AnalysedModel::declare(Fields& fields) {
  fields("weights", weights, "Whose weights are analysed");
  fields("inputs", inputs, "The size of the set");
  fields("loss", loss, "The mean loss on it");
  fields("accuracy", accuracy, "The fraction that pass");
  fields("classes", classes, "The classes' names");
  fields("confusion", confusion, "Inputs by true and predicted class, for up to 100 classes");
  fields("layers", layers, "The layers whose neurons are ranked");
}

void SynthesisSettings::declare(Fields& fields) {
  fields("set", set, "The set that is analysed");
  fields("star", star, "DStar's exponent");
  fields("step", step, "The step of synthesis");
  fields("distance", distance, "The most change of a value, as a fraction of its range");
  fields("seed_inputs", seed_inputs, "The seeds of each synthesis");
  fields("comparison", comparison, "Whether a class's seeds are those of all its pairs");
  fields("compat", compat, "The tool that --compat names");
}

void RankingSettings::declare(Fields& fields) {
  shared.declare(fields);
  fields("formula", formula, "The score that ranks the neurons");
  fields("top", top, "The number of suspects");
  fields("threshold", threshold, "The error above which a regression fails");
  fields("examine", examine, "How many confusions, and classes, are examined");
  fields("sample", sample, "The most failing, and passing, inputs that silencing is tried on");
  fields("resamples", resamples, "The bootstrap resamples behind `stability`");
  fields("random_silencings", random_silencings, "The draws of random neurons to silence");
}

void LocalizationResult::declare_body(Fields& fields) {
  fields("settings", settings, "As used");
  fields("model", model, "The model, and how it does on the set");
  fields("can_synthesize", can_synthesize, "False if the inputs are only ids or categories");
  asked.declare(fields);
  fields("findings", related,
         "The same for the confusions, then the classes, that belong with it; most failures first");
  fields("saved_failures", saved_failures, "How many synthesised inputs fail and are saved");
  saved.declare(fields);
  fields("csv_folder", csv_folder, "DeepFaultGr's experiment_results/, if it was written");
}

void SuspectOverlap::declare(Fields& fields) {
  fields("mean", mean, "The mean over the pairs");
  fields("min", min, "The least");
  fields("max", max, "The most");
  fields("deviation", deviation, "The standard deviation");
  fields("table", table, "By true and predicted class");
}

void GranularityScore::declare(Fields& fields) {
  fields("runs", runs, "The runs that synthesised inputs");
  fields("loss", loss, "The mean loss on those inputs");
  fields("accuracy", accuracy, "The mean accuracy on them");
  fields("kinds", kinds, "For each class, how many wrong classes were reached");
  fields("errors", errors, "Misclassified inputs by true and predicted class");
}

void FormulaAndTop::declare(Fields& fields) {
  fields("formula", formula, "The score that ranks the neurons");
  fields("top", top, "The number of suspects; -1 is all");
}

void SeriesSummary::declare(Fields& fields) {
  ranking.declare(fields);
  fields("overlap", overlap, "The suspects that a pair shares with its class");
  fields("classes", classes, "The runs of whole classes");
  fields("pairs", pairs, "The runs of pairs of classes");
}

void NetworkSummary::declare(Fields& fields) {
  fields("name", name, "The stem of its file, or `model`");
  model.declare(fields);
  fields("series", series, "One for each formula and k");
}

void ErrorKindsTest::declare(Fields& fields) {
  ranking.declare(fields);
  fields("class_kinds", class_kinds, "The mean kinds of error from a class's own run");
  fields("pair_kinds", pair_kinds, "The mean from the runs of its pairs");
  fields("p", p, "Of Wilcoxon's signed-rank test");
  fields("effect_size", effect_size, "Cohen's d; positive if pairs give more");
  fields("significant", significant, "Whether p < 0.05");
}

void ExperimentResult::declare_body(Fields& fields) {
  fields("settings", settings, "As used");
  fields("networks", networks, "One for each model");
  fields("tests", tests, "Over all networks: do pairs give more kinds of error than classes?");
  fields("runs", runs, "The number of runs");
  fields("runs_file", runs_file, "Every run, in the columns of DeepFaultGr's tool");
}

}  // namespace deepassay::localization
