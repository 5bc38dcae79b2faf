#include "methods/strengthening/result.hpp"

namespace deepassay::strengthening {

void ConfirmedSet::declare(Fields& fields) {
  fields("inputs", inputs, "The size of the set");
  fields("original", original, "The originals' mean metric on it");
  fields("killed", killed, "The mutants that it kills");
  fields("judged", judged, "All that were judged");
  fields("k_score", k_score, "The fraction that it kills");
  fields("d_distinct_corrected", d_distinct_corrected, "The distinct corrected d-vectors");
  fields("d_score_corrected", d_score_corrected, "The d-score of those");
}

void ConfirmedKill::declare(Fields& fields) {
  fields("killed", killed, "Whether the set kills it");
  fields("p", p, "Of the kill test");
  fields("effect_size", effect_size, "Cohen's d");
  fields("mean", mean, "Its instances' mean metric");
}

void ConfirmedMutant::declare(Fields& fields) {
  fields("id", id, "As in the campaign");
  fields("description", description, "Its fault, in words");
  fields("target", target, "Whether inputs were chosen for it, so that it was trained anew");
  fields("before", before, "On the old set");
  fields("after", after, "On the new set");
}

void ChoiceSettings::declare(Fields& fields) {
  fields("instances", instances, "Of each model");
  fields("max_inputs", max_inputs, "The most inputs that are chosen");
  if (BreedingSettings* bred = fields.group("evaluations", breeding)) {
    fields("evaluations", bred->evaluations, "Without a pool: new inputs tried for each survivor");
    fields("seeds", bred->seeds, "The set that they are made from");
    fields("guards", bred->guards, "How far they may move from their seeds");
  }
}

void SplitRenaming::declare(Fields& fields) {
  fields("old", old_name, "Its name under `data`");
  fields("new", new_name, "A free name under which to keep that entry");
}

void SetChangeResult::declare_body(Fields& fields) {
  fields("set", set, "The set that is changed");
  fields("settings", settings, "As used");
  fields.added("keep_split_as", keep_split_as, "For a set that is split off the training set");
}

void AddedInput::declare(Fields& fields) {
  fields("source_row", source_row, "Its row in the pool, or that of its seed");
  fields("label", label, "Its class's name, or its targets");
  fields("mutant", mutant, "The mutant that it is for");
  fields.if_present("text", text, "Its text, if it is one");
  fields.if_present("seed_png", preview.seed_png, "For the first 60 images: the seed, in base 64");
  fields.if_present("png", preview.png, "For those: the input itself");
  fields.if_present("difference", preview.difference, "For the first 60 new texts: what changed");
}

void StrengtheningResult::declare_body(Fields& fields) {
  SetChangeResult::declare_body(fields);
  fields("source", source, "Where the candidates come from");
  fields("targets", targets, "The killable survivors that inputs are sought for");
  fields.added("noticed", noticed, "The ids of those that another measure of the set notices");
  fields("candidates", candidates, "The inputs that were chosen from");
  fields("targets_killed_before", targets_killed_before,
         "The targets whose new instances are killed without the new inputs");
  fields("targets_killed", targets_killed, "Those that are killed with them");
  fields("before", before, "The old set; null, like the next two, if nothing was added");
  fields("after", after, "The set with the new inputs");
  fields("control", control, "The original, retrained");
  fields("mutants", mutants, "Every judged mutant");
  fields("added", added, "The new inputs, in the order of their choice");
  fields("added_file", added_file, "Where they are saved");
  fields("set_file", set_file, "Where the set with them is saved");
}

std::optional<Confirmation> StrengtheningResult::confirmation() const {
  if (!before || !after || !control) return std::nullopt;
  return Confirmation{*before, *after, mutants, *control};
}

void StrengtheningResult::set_confirmation(const Confirmation& confirmed) {
  before = confirmed.before;
  after = confirmed.after;
  control = confirmed.control;
  mutants = confirmed.mutants;
  const auto targets_killed_on = [&](ConfirmedKill ConfirmedMutant::* side) {
    return std::ranges::count_if(mutants, [&](const ConfirmedMutant& mutant) {
      return mutant.target && (mutant.*side).killed;
    });
  };
  targets_killed_before = targets_killed_on(&ConfirmedMutant::before);
  targets_killed = targets_killed_on(&ConfirmedMutant::after);
}

void ReductionResult::declare_body(Fields& fields) {
  SetChangeResult::declare_body(fields);
  fields("before", confirmation.before, "The whole set");
  fields("after", confirmation.after, "The part");
  fields("mutants", confirmation.mutants, "Every judged mutant");
  fields("control", confirmation.control, "The original, retrained");
  fields("rows", rows, "The rows that are kept");
  fields("set_file", set_file, "Where the part is saved");
}

}  // namespace deepassay::strengthening
