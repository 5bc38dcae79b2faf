#include "methods/mutation/result.hpp"

#include <algorithm>

#include "core/folder.hpp"
#include "formats/csv_output.hpp"

namespace deepassay {

Json Codec<std::optional<mutation::MutantOnSet>>::write(
    const std::optional<mutation::MutantOnSet>& verdict) {
  if (verdict) return write_json(*verdict);
  Json blank = write_json(mutation::MutantOnSet());
  for (Json& field : blank) field = nullptr;
  return blank;
}

std::optional<mutation::MutantOnSet> Codec<std::optional<mutation::MutantOnSet>>::read(
    const Json& json) {
  if (json.contains("killed") && json.at("killed").is_null()) return std::nullopt;
  return read_json<mutation::MutantOnSet>(json);
}

}  // namespace deepassay

namespace deepassay::mutation {

void CampaignSettings::declare(Fields& fields) {
  fields("instances", instances, "Trainings of each mutant that a verdict uses");
  fields("test", test, "The statistical test");
  fields("two_sided", two_sided, "Whether a significantly better mutant is killed too");
  fields("compat", compat, "The published tool whose conventions apply");
  fields("quick", quick, "Whether all mutants are edits of one trained model");
  fields("early_stop", early_stop, "Whether verdicts may be predicted");
  fields("pool", pool, "With posteriors, the instances of each mutant");
  fields("bands", bands, "The ratios between which a posterior is inconclusive");
}

void MutantIdentity::declare(Fields& fields) {
  fields("id", id, "OPERATOR[:VALUE][@LAYER]");
  fields("operator", operator_name, "Null for the control");
  fields("value", value, "A number or a word, or null if the operator takes none");
  fields("layer", layer, "The layer that it changes");
  fields("description", description, "The fault in words");
  fields("post_training", post_training, "Whether it edits a trained model");
  fields("search", search, "A probe of a binary search enters no k-score");
  fields("same_as", same_as, "The id of the mutant that it equals");
}

void DamageScores::declare(Fields& fields) {
  fields("broken_inputs", inputs, "Post-training: the fraction of right answers that become wrong");
  fields("broken_classes", classes, "Post-training: the fraction of classes with such an answer");
}

void MutantPosterior::declare(Fields& fields) {
  PosteriorSummary::declare(fields);
  fields("pool", pool, "The metric of each instance in the mutant's pool");
}

void MutantOnSet::declare(Fields& fields) {
  fields("killed", killed, "Without a verdict, this and all other fields are null");
  fields("p", p, "Unrounded; 0 if it diverged, and null if the verdict is predicted");
  fields("effect_size", effect_size, "Cohen's d, positive if the mutant is lower; 0 if diverged");
  fields("better", better, "Whether it is significantly better than the original");
  fields("diverged", diverged, "Whether a value is not finite, which kills it");
  fields("power", power, "The test's statistical power; 1 if it diverged");
  fields("deepcrime_power", deepcrime_power, "The power as DeepCrime computes it");
  fields("predicted", predicted, "Whether early stopping predicted the verdict");
  fields("chance_of_kill", chance_of_kill, "The kill probability behind that prediction");
  fields("instances", instances, "How many instances it is judged on");
  sample.declare(fields);
  damage.declare(fields);
  fields("d_bits", d_bits, "How many inputs tell it from the original");
  fields("d_vector", d_vector,
         "A bit for each input, in hexadecimal: "
         "`np.unpackbits(np.frombuffer(bytes.fromhex(text), np.uint8))[:inputs]`");
  fields("d_bits_corrected", d_bits_corrected, "That count, corrected for the number of inputs");
  fields("d_vector_corrected", d_vector_corrected, "That vector, corrected in the same way");
  fields("posterior", posterior, "With --posterior, how sure the verdict is");
}

void MutantResult::declare(Fields& fields) {
  MutantIdentity::declare(fields);
  fields("status", status, "Only judged and diverged mutants have verdicts");
  fields("reason", reason, "Why it has that status");
  fields("triviality", triviality, "The fraction of inputs that only the original gets right");
  fields("trivial", trivial, "Whether that fraction is so high that any set would kill it");
  fields("redundant_to", redundant_to, "The id of a mutant that makes it redundant");
  fields("sets", sets, "Each set's verdict");
  fields.added("noticed_by", noticed_by,
               "For a survivor of the test set, other measures that notice it, the clearest first");
}

const MutantOnSet* MutantResult::verdict(std::string_view set) const {
  const std::optional<MutantOnSet>& found = at_key(sets, set);
  return found ? &*found : nullptr;
}

bool MutantResult::is_killed(std::string_view set) const {
  const MutantOnSet* found = verdict(set);
  return found != nullptr && found->killed;
}

std::string MutantResult::verdict_word(std::string_view set) const {
  if (const MutantOnSet* found = verdict(set)) {
    if (found->diverged) return "diverged";
    if (found->killed) return "killed";
    return found->better == true ? "better" : "survived";
  }
  std::string word = enum_name(status);
  std::ranges::replace(word, '_', status == MutantStatus::no_op ? '-' : ' ');
  return word;
}

void MutationScores::declare(Fields& fields) {
  fields("k_score", k_score, "The fraction of judged grid mutants that the set kills");
  fields("killed", killed, "How many it kills");
  fields("judged", judged, "How many have a verdict");
  fields("d_score", d_score, "The fraction of models that the set's inputs tell apart");
  fields("d_distinct", d_distinct, "How many d-vectors differ, the original's included");
  fields("d_score_corrected", d_score_corrected, "The d-score of the corrected vectors");
  fields("d_distinct_corrected", d_distinct_corrected, "How many of those differ");
  damage.declare(fields);
  fields("deepcrime_score", deepcrime_score, "How much it kills of what the training set kills");
}

void Reversal::declare(Fields& fields) {
  fields("killed", killed, "A value that is killed");
  fields("survived", survived, "A stronger value that survives");
}

void OperatorOnSet::declare(Fields& fields) {
  MutationScores::declare(fields);
  fields("instability", instability, "The operator enters DeepCrime's score only if this is 0");
  fields("boundary", boundary, "The mildest value that binary search found killed, or null");
  fields("monotone", monotone, "Whether all values beyond a killed one are killed too");
  fields("reversals", reversals, "Where they are not");
}

void OperatorResult::declare(Fields& fields) {
  fields("name", name, "As in the project file");
  fields("code", code, "Its short name");
  fields("meaning", meaning, "What it changes");
  fields("unit", unit, "What its values count, such as %");
  fields("ordered", ordered, "Whether its values run from mild to extreme");
  fields("post_training", post_training, "Whether it edits a trained model");
  fields("search", search, "How its values were chosen");
  fields("killability", killability, "The fraction of its mutants or range that `train` kills");
  fields("sets", sets, "Each set's scores on this operator");
}

void OriginalSample::declare(Fields& fields) {
  MetricSample::declare(fields);
  fields("pool", pool, "With --posterior, the metric of each instance in the pool");
}

void ScorePosterior::declare(Fields& fields) {
  fields("mean", mean, "The mean k-score of the resampled campaigns");
  fields("interval", interval, "It holds 95% of their k-scores");
  fields("likely_killed", likely_killed, "How many mutants have this verdict");
  fields("inconclusive", inconclusive, "How many mutants have this verdict");
  fields("likely_not_killed", likely_not_killed, "How many mutants have this verdict");
}

void TellingRow::declare(Fields& fields) {
  fields("input", input, "Its row");
  fields("target", target,
         "Its class, its labels, the areas in its mask, or a regression's targets");
  fields("mutants", mutants, "How many mutants it tells from the original");
  fields("distinct", distinct, "How many vectors differ on this input and those before it");
}

void SetResult::declare(Fields& fields) {
  MutationScores::declare(fields);
  fields("deepcrime_operators", deepcrime_operators, "How many operators that score averages");
  fields("scored", scored, "Early stopping scores only the test set");
  fields("least_difference", least_difference,
         "The least change that kills, in a quick campaign or beside identical originals");
  fields("inputs", inputs, "The set's size");
  fields("derived", derived, "How it was drawn from the test set, if it was");
  fields("original", original, "The originals' metric");
  fields("posterior", posterior, "With --posterior, how sure the k-score is");
  fields("telling_inputs", telling_inputs, "The inputs that tell most mutants apart");
}

void Sensitivity::declare(Fields& fields) {
  fields("weak_set", weak_set, "Its name");
  fields("k_score", k_score, "How much lower its k-score is than the test set's, in percent");
  fields("deepcrime_score", deepcrime_score, "The same for DeepCrime's score");
}

void Redundancy::declare(Fields& fields) {
  fields("set", set, "The set that it is measured on");
  fields(
      "tolerance", tolerance,
      "The largest error of a regression, or 1 less the mean IoU of a mask, that counts as right");
  fields("killed", killed, "How many mutants any set kills");
  fields("trivial", trivial, "How many of those are trivial");
  fields("redundant", redundant, "How many of those are redundant");
}

void PartialCampaign::declare(Fields& fields) {
  fields("instances", instances, "How many trainings it rests on");
  fields("instances_in_full", instances_in_full, "How many the whole grid takes");
  fields("decided", decided, "How many grid mutants have a verdict, tested or predicted");
  fields("open", open, "How many have none yet");
  fields("k_score_interval", k_score_interval,
         "It holds the full campaign's k-score with a probability of 95%");
  fields("ended_by_gate", is_ended_by_gate,
         "Whether it stopped early, since --fail-under was decided");
}

std::optional<std::array<double, 2>> MutationResult::k_score_range() const {
  if (partial) return partial->k_score_interval;
  const std::optional<double> score = test().k_score;
  return score ? std::optional(std::array{*score, *score}) : std::nullopt;
}

void MutationResult::declare_body(Fields& fields) {
  fields("settings", settings, "How the campaign judged");
  fields.added("model_file", model_file, "If the originals were compared with it on the test set");
  fields.added("overlap", overlap, "The test rows that are also training rows");
  fields.added("identical_originals", identical_originals,
               "Whether all originals answer alike on every input");
  fields.added("partial_scores", partial_scores,
               "The originals' mean test score for each label, class of pixels or step, if the "
               "task has such");
  fields("cpus", cpus, "The processors that trained the instances");
  fields("sets", sets, "Each set's scores; a quick campaign has no set `train`");
  fields("sensitivity", sensitivity, "How the weak set compares with the test set");
  fields("redundancy", redundancy, "Null with early stopping");
  fields("control", control, "The original, retrained; a quick campaign gives it no verdicts");
  fields("operators", operators, "Those that made mutants");
  fields("mutants", mutants, "The grid mutants and the probes of binary searches");
  fields("not_applicable", not_applicable, "The chosen operators that do not apply");
  fields.if_present("profile", profile, "Sentences on how --pull-request made it cheaper");
  fields.added("partial", partial, "Set if the budget ended first; `k_score` is then null");
  fields.added(
      "acceptance", acceptance,
      "The content of acceptance.json; null with --quick, --pull-request or under 6 healthy runs");
}

// `stats` groups these files by their names, which follow Tambon, Khomh and Antoniol.
OutputFiles MutationResult::files() const {
  OutputFiles tables;
  if (acceptance) tables[assertions::criteria_file_name] = acceptance->text();
  if (!has_metric_files) return tables;
  const auto add = [&](const std::string& name, const std::vector<double>& values) {
    std::string& table = tables[Path("metrics") / as_file_name("results_model_" + name + ".csv")];
    table = "metric,better\n";
    for (const double value : values)
      table += csv_number(value) + (subject.lower_is_better ? ",lower\n" : ",higher\n");
  };
  add("original", test().original.pool.value_or(test().original.values));
  for (const MutantResult& mutant : mutants) {
    const MutantOnSet* verdict = mutant.verdict();
    if (verdict == nullptr) continue;
    const std::string name = mutant.operator_name.value_or("");
    add(name + "_mutated0_MP_" + (mutant.id == name ? "all" : mutant.id.substr(name.size() + 1)),
        verdict->posterior ? verdict->posterior->pool : verdict->sample.values);
  }
  return tables;
}

Names MutationResult::scored_sets() const {
  Names names;
  for (const auto& [name, set] : sets) {
    if (set.scored) names.push_back(name);
  }
  std::ranges::stable_sort(names, {}, [](const std::string& name) {
    return std::pair(name != "test", name == "train");
  });
  return names;
}

bool MutationResult::scores_training_set() const {
  const SetResult* train = find_key(sets, "train");
  return train != nullptr && train->scored;
}

std::vector<const MutantResult*> MutationResult::control_and_mutants() const {
  std::vector<const MutantResult*> all;
  if (!settings.quick) all.push_back(&control);
  for (const MutantResult& mutant : mutants) all.push_back(&mutant);
  return all;
}

void PlannedMutant::declare(Fields& fields) {
  MutantIdentity::declare(fields);
  fields("status", status, "Only planned mutants would be trained");
  fields("reason", reason, "Why it would not be trained");
}

void PlannedSearch::declare(Fields& fields) {
  fields("operator", operator_name, "Its name");
  fields("mild", mild, "The end of the range that is never trained");
  fields("extreme", extreme, "The end that is tried first");
  fields("precision", precision, "The search ends once a kill and a survivor are this close");
}

void CampaignEstimate::declare(Fields& fields) {
  fields("instances_to_train", instances_to_train, "How many the store lacks");
  fields("instances_stored", instances_stored, "How many it has");
  fields("jobs", jobs, "How many would train at once");
  fields("seconds", seconds, "The time, estimated from timed steps");
  fields("disk_bytes", disk_bytes, "How much the store would grow");
}

void DryRunResult::declare_body(Fields& fields) {
  fields("settings", settings, "How the campaign would judge");
  fields("mutants", mutants, "The grid mutants");
  fields("searches", searches, "The binary searches");
  fields("not_applicable", not_applicable, "The chosen operators that do not apply");
  fields("estimate", estimate, "What the campaign would cost");
}

void ShardResult::declare_body(Fields& fields) {
  fields("shard", shard, "K/N, as it was given");
  fields("mutants", mutants, "The ids of the mutants that it stored");
}

}  // namespace deepassay::mutation
