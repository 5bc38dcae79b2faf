// This file writes the sentences under the table of scores.
#include <algorithm>
#include <cmath>

#include "methods/mutation/findings.hpp"
#include "report/numbers.hpp"

namespace deepassay::mutation {
namespace {

std::string note_weak_set(const MutationResult& result, const std::string& name) {
  Names drops;
  const auto add_drop = [&](std::optional<double> drop, std::string_view score) {
    if (!drop) return;
    const std::string change =
        fmt::format("{:.0f}% {}", std::abs(*drop), *drop < 0 ? "higher" : "lower");
    drops.push_back(fmt::format("{} by {}", *drop == 0 ? "the same" : change, score));
  };
  add_drop(result.sensitivity.k_score, "k-score");
  add_drop(result.sensitivity.deepcrime_score,
           "DeepCrime's score over the operators that count on both");
  return fmt::format("The weak set is {}. {}",
                     at_key(result.sets, name).derived.value_or("your set " + quote(name)),
                     drops.empty() ? "Sensitivity is not defined: no operator has a score above 0 "
                                     "on the test set and a stable one here."
                                   : "Sensitivity: it scores " + join_words(drops) + ".");
}

std::string note_control(const MutantResult& control) {
  if (is_failure(control.status)) return "The control failed: " + control.reason.value_or("");
  Names killers;
  for (const auto& [name, verdict] : control.sets) {
    if (verdict && verdict->killed) killers.push_back(quote(name));
  }
  if (killers.empty()) return "The control (the original, retrained) survives, as it should.";
  return fmt::format(
      "The control (the original, retrained) is killed by {}: chance alone kills some "
      "mutants, so distrust kills with a small effect, or use more instances.",
      join_words(killers));
}

std::string note_early_stopping(const MutationResult& result) {
  std::size_t predicted = 0;
  std::size_t used = 0;
  std::size_t judged = 0;
  for (const MutantResult& mutant : result.mutants) {
    const MutantOnSet* verdict = mutant.verdict();
    if (verdict == nullptr) continue;
    ++judged;
    used += verdict->instances;
    if (verdict->predicted) ++predicted;
  }
  return fmt::format(
      "Early stopping: {} of {} are predicted, not tested, and the mutants needed {} of their {} "
      "instances. Only the test set is scored, without d-scores.",
      predicted, count_of(judged, "verdict"), used, judged * result.settings.instances);
}

std::string note_partial(const PartialCampaign& partial) {
  return fmt::format(
      "{} after {} of {}. Verdicts from fewer than all instances are predicted, and "
      "only the test set is scored. {}, the same command goes on to the full result.",
      partial.is_ended_by_gate ? "The gate was decided" : "The budget ended", partial.instances,
      count_of(partial.instances_in_full, "training"),
      partial.is_ended_by_gate ? "Without the budget" : "With more budget");
}

std::string note_posterior(const ScorePosterior& score, const CampaignSettings& settings) {
  const auto [low, high] = settings.bands.value_or(std::array<double, 2>());
  return fmt::format(
      "From pools of {} instances, the test set's k-score is {:.2f} on average, and {:.2f} to "
      "{:.2f} in 95% of repeats. Likely killed: {}; inconclusive: {}; likely not killed: {}. By "
      "deepassay's convention, a ratio from {} to {} is inconclusive.",
      settings.pool.value_or(0), score.mean, score.interval[0], score.interval[1],
      score.likely_killed, score.inconclusive, score.likely_not_killed, format_number(low),
      format_number(high));
}

std::string note_diversity(const MutantOnSet* control) {
  std::string note =
      "The d-score is the fraction of models that a set's inputs tell apart; distinct vectors need "
      "not mean distinct faults.";
  if (control == nullptr || !control->d_bits) return note;
  const std::size_t corrected = control->d_bits_corrected.value_or(0);
  return fmt::format(
      "{} Chance alone tells the control from the original on {}, and on {} after correction{}.",
      note, count_of(*control->d_bits, "test input"), corrected,
      *control->d_bits > corrected ? ", so prefer the corrected score" : "");
}

std::string note_telling_inputs(const std::vector<TellingRow>& inputs) {
  Names rows;
  for (const TellingRow& row : inputs) rows.push_back(std::to_string(row.input));
  return fmt::format(
      "Test inputs that tell most mutants apart (rows from 0): {}. They make {} groups of the "
      "mutants and the original.",
      join_words(rows), inputs.back().distinct);
}

std::string note_redundancy(const Redundancy& redundancy) {
  return fmt::format(
      "Of {} that some set kills, trivial: {}; redundant: {} (on {}{}).",
      count_of(redundancy.killed, "mutant"), redundancy.trivial, redundancy.redundant,
      quote(redundancy.set),
      redundancy.tolerance
          ? ", where an error up to " + report::format_metric(redundancy.tolerance) + " is right"
          : "");
}

void note_criteria(const MutationResult& result, Names& notes) {
  const SetResult& test = result.test();
  if (std::ranges::any_of(result.operators, &OperatorResult::post_training)) {
    notes.emplace_back(
        "Post-training mutants are edits of a trained model. They are quick, but less realistic "
        "than faults in training, so their scores do not stand in for those of retrained mutants.");
  }
  if (test.least_difference) {
    notes.push_back(fmt::format(
        "A kill by the test set needs a change of at least {:.2g}, {}the standard error of its {}.",
        *test.least_difference, result.settings.quick ? "half " : "", result.subject.metric_label));
  }
  if (result.settings.early_stop)
    notes.push_back(result.partial ? note_partial(*result.partial) : note_early_stopping(result));
  if (test.posterior) notes.push_back(note_posterior(*test.posterior, result.settings));
  if (test.d_score) notes.push_back(note_diversity(result.control.verdict()));
  if (test.telling_inputs && !test.telling_inputs->empty())
    notes.push_back(note_telling_inputs(*test.telling_inputs));
  if (result.redundancy) notes.push_back(note_redundancy(*result.redundancy));
}

void note_operator(const OperatorResult& entry, const Names& sets, Names& notes) {
  const bool is_searched = entry.search == SearchKind::binary;
  Names boundaries;
  for (const std::string& set : sets) {
    const OperatorOnSet& scores = at_key(entry.sets, set);
    boundaries.push_back(set + " " +
                         (scores.boundary.is_null() ? "none" : value_text(scores.boundary)));
    if (scores.reversals.empty()) continue;
    notes.push_back(fmt::format(
        "Kills are not monotone for {} on {}: {} is killed, but the stronger {} survives.{}",
        entry.name, quote(set), value_text(scores.reversals[0].killed),
        value_text(scores.reversals[0].survived),
        is_searched ? " Its boundary is uncertain." : ""));
  }
  if (!is_searched) return;
  notes.push_back(fmt::format("Mildest kill that binary search found for {}: {}.", entry.name,
                              join_words(boundaries, ", ")));
}

void note_unjudged(const std::vector<MutantResult>& mutants, Names& notes) {
  std::size_t idle = 0;
  for (const MutantResult& mutant : mutants) {
    if (mutant.status == MutantStatus::no_op || mutant.status == MutantStatus::duplicate) {
      ++idle;
    } else if (mutant.verdict() == nullptr && mutant.status != MutantStatus::open) {
      notes.push_back(mutant.id + " is in no score: " + mutant.reason.value_or(""));
    }
  }
  if (idle == 0) return;
  notes.push_back(fmt::format("Not trained, for changing nothing or equalling another: {}.",
                              count_of(idle, "mutant")));
}

}  // namespace

std::string acceptance_sentence(const MutationResult& result) {
  if (!result.acceptance) {
    return fmt::format(
        "No acceptance.json is written: its limits need {} or more healthy runs that are somewhat "
        "alike.",
        fewest_healthy_runs);
  }
  const assertions::Criteria& criteria = *result.acceptance;
  // A mutant that no set kills may be no fault at all.
  double caught = 0;
  double by_metric = 0;
  std::size_t count = 0;
  const std::string_view set = result.scores_training_set() ? "train" : "test";
  for (const assertions::KnownFault& fault : criteria.faults) {
    const auto mutant = std::ranges::find(result.mutants, fault.id, &MutantResult::id);
    if (mutant == result.mutants.end() || !mutant->is_killed(set)) continue;
    caught += fault.caught;
    by_metric += fault.caught_by_metric;
    ++count;
  }
  std::string text =
      fmt::format("acceptance.json has the limits for 'deepassay accept', from {} healthy runs.",
                  criteria.healthy_runs);
  if (!criteria.too_unsteady.empty())
    text += fmt::format(" Those vary too much for a limit on: {}.",
                        join_words(criteria.too_unsteady, ", "));
  if (count == 0) return text;
  return text +
         fmt::format(
             " The limits catch {} of single runs of the {} that the {} set kills; the {} alone "
             "catches {}.",
             report::format_percent(caught / static_cast<double>(count)), count_of(count, "mutant"),
             set == "train" ? "training" : set, criteria.exam.metric.label(criteria.exam.task),
             report::format_percent(by_metric / static_cast<double>(count)));
}

Names campaign_notes(const MutationResult& result) {
  Names notes = scope_sentences(result);
  if (result.overlap && result.overlap->is_leak) notes.push_back(result.overlap->words() + ".");
  for (const std::string& warning : result.warnings) notes.push_back("Warning: " + warning + ".");
  if (const auto& name = result.sensitivity.weak_set) notes.push_back(note_weak_set(result, *name));
  if (!result.settings.quick && !result.identical_originals &&
      result.control.status != MutantStatus::open)
    notes.push_back(note_control(result.control));
  note_criteria(result, notes);
  for (const OperatorResult& entry : result.operators)
    note_operator(entry, result.scored_sets(), notes);
  note_unjudged(result.mutants, notes);
  return notes;
}

}  // namespace deepassay::mutation
