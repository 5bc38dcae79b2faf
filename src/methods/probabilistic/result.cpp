#include "methods/probabilistic/result.hpp"

namespace deepassay::probabilistic {

void KillAnalysis::declare(Fields& fields) {
  fields("p", outcome.p, "From `kill`: the test's unrounded p-value");
  fields("effect_size", outcome.effect_size,
         "Cohen's d; positive if the mutant's values are lower");
  fields("killed", outcome.killed, "The verdict");
  fields("better", outcome.better, "The mutant is significantly better than the original");
  fields("diverged", outcome.diverged, "A value of the mutant is not finite, which kills it");
  fields("original", original, "The original's values");
  fields("mutant", mutant, "The mutant's values");
}

void FlakinessAnalysis::declare(Fields& fields) {
  fields("mean", mean, "From `flakiness`: the mean fraction of tests that kill");
  fields("deviation", deviation, "Its standard deviation over the splits");
  fields("shares", kill_fractions, "That fraction for each split");
}

void PosteriorAnalysis::declare(Fields& fields) {
  fit.declare(fields);
  fields("counts", counts,
         "From `posterior`, as are the fields from `mean` on: the kills in each bag");
}

void AverageSummary::declare(Fields& fields) {
  fields("average", average, "Over the repeats");
  fields("standard_error", standard_error, "Of that average, by the jackknife");
  fields("interval", interval, "The 95% interval of that average");
  fields("values", values, "Each repeat's value");
}

void ErrorAnalysis::declare(Fields& fields) {
  fields("mean", mean, "From `error`: the posterior's mean");
  fields("variance", variance, "From `error`: the posterior's variance");
}

void SubpoolRange::declare(Fields& fields) {
  fields("median", median, "Over the sub-pools");
  fields("interval", interval, "Their 2.5% and 97.5% quantiles");
}

void SampledMoment::declare(Fields& fields) {
  fields("estimate", estimate, "Its average over the repeats");
  fields("lower", lower, "The lower end of its Monte-Carlo interval");
  fields("upper", upper, "The upper end");
}

void SampledSize::declare(Fields& fields) {
  fields("size", size, "The instances in each sub-pool");
  fields("mean", mean, "The posterior's mean");
  fields("variance", variance, "The posterior's variance");
}

void AnalysedPair::declare(Fields& fields) {
  fields("id", id, "Its name in the names of files");
  fields("label", label, "Its name for people");
  fields("subject", subject, "From the file's name, or else `model`");
  fields("operator", operator_name,
         "From the file's name, or else `mutants`; null for an original");
  fields("parameter", parameter, "From the file's name");
  fields("file", file, "Its metric file");
  fields("same", same, "Mutant instance i is an edit of original i");
  fields("pools", pools, "The number of originals and of mutant instances");
  if (auto* own = fields.group("p", kill)) own->declare(fields);
  if (auto* own = fields.group("shares", flakiness)) own->declare(fields);
  if (auto* own = fields.group("counts", posterior)) own->declare(fields);
  // A posterior has a field "variance" too.
  if (posterior && !fields.is_describing()) return;
  if (auto* own = fields.group("variance", error)) own->declare(fields);
  fields.if_present("sizes", sampling, "From `sampling`: one entry for each size");
}

void StatsSettingsSummary::declare(Fields& fields) {
  fields("test", test, "The statistical test");
  fields("two_sided", two_sided, "A better mutant is killed too");
  fields("lower_is_better", lower_is_better, "The metric is a loss or an error");
  fields("compat", compat, "The published tool whose conventions were used");
  fields("instances", instances, "On each side of one test");
  fields("tests", tests, "On each resample or split of the pools");
  fields("bags", bags, "Resamples of the pools");
  fields("bands", bands, "The ratios between which a posterior's verdict is inconclusive");
  fields("seed", seed, "Of all random draws");
}

void StatsResult::declare_fields(Fields& fields) {
  fields("analysis", analysis, "The command. The result is saved as stats-ANALYSIS.json");
  fields("settings", settings, "Its flags");
  fields("warnings", warnings, "Sentences");
  fields.added("unread", unread, "Why each of a folder's other files got no verdict");
  fields("originals", originals, "Each original against itself, which shows what chance gives");
  if (!fields.is_describing() && fields.has("id", is_one_pair)) {
    AnalysedPair copy = mutants.empty() ? AnalysedPair() : mutants[0];
    copy.declare(fields);
  }
  fields("mutants", mutants, "For one pair of files, the mutant's fields are at the top too");
  fields("files", written, "The figures and arrays that it wrote, from the output folder");
  fields("timing", timing, "All that depends on the machine's speed");
}

std::vector<const AnalysedPair*> StatsResult::originals_and_mutants() const {
  std::vector<const AnalysedPair*> all;
  for (const std::vector<AnalysedPair>* list : {&originals, &mutants}) {
    for (const AnalysedPair& pair : *list) all.push_back(&pair);
  }
  return all;
}

}  // namespace deepassay::probabilistic
