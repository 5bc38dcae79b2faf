#include "methods/mutation/findings.hpp"

#include <algorithm>
#include <cmath>

#include "core/process/tool.hpp"
#include "core/registry.hpp"
#include "report/numbers.hpp"

namespace deepassay::mutation {
namespace {

using report::format_metric;
using report::format_score;

std::string partial_sentence(const PartialCampaign& partial, const SetResult& test) {
  if (!partial.k_score_interval) return "The budget ended before the binary searches did";
  const auto [low, high] = *partial.k_score_interval;
  const std::string open = partial.open == 1 ? "1 is" : std::to_string(partial.open) + " are";
  return fmt::format(
      "So far the test set is predicted to kill {} and miss {} of {}{}: k-score {}", test.killed,
      partial.decided - test.killed, count_of(partial.decided + partial.open, "mutant"),
      partial.open > 0 ? ", and " + open + " open" : "",
      low == high ? format_score(low) : format_score(low) + " to " + format_score(high));
}

const assertions::KnownFault* known_fault(const MutationResult& result, const std::string& id) {
  if (!result.acceptance) return nullptr;
  const auto& faults = result.acceptance->faults;
  const auto fault = std::ranges::find(faults, id, &assertions::KnownFault::id);
  return fault != faults.end() ? &*fault : nullptr;
}

/// Names the measure that changes by the largest fraction, which tells most about the fault.
std::string noticed_sentence(const MutantResult& mutant, const MutationResult& result) {
  const auto change = [](const assertions::Notice& own) {
    return std::abs(own.mutant - own.healthy) /
           std::max(std::abs(own.mutant), std::abs(own.healthy));
  };
  const assertions::Notice& notice = *std::ranges::max_element(mutant.noticed_by, {}, change);
  const bool is_of_part = notice.measure.find("'s ") != std::string::npos;
  // Enough digits are given to tell the two values apart.
  int digits = 3;
  while (digits < 6 && fmt::format("{:.{}g}", notice.healthy, digits) ==
                           fmt::format("{:.{}g}", notice.mutant, digits))
    ++digits;
  std::string text = fmt::format("When {}, {}{} goes from {:.{}g} to {:.{}g}", mutant.description,
                                 is_of_part ? "" : "the ", notice.measure, notice.healthy, digits,
                                 notice.mutant, digits);
  if (const assertions::KnownFault* fault = known_fault(result, mutant.id)) {
    text += fmt::format(". 'accept' catches {} of its {}",
                        std::lround(fault->caught * static_cast<double>(fault->runs)),
                        count_of(fault->runs, "run"));
  }
  return text + ".";
}

std::string notices_words(const MutantResult& mutant) {
  constexpr std::size_t most = 4;
  Names measures;
  for (const assertions::Notice& notice : mutant.noticed_by) {
    if (measures.size() < most)
      measures.push_back(notice.measure + " (p " + report::format_p(notice.p) + ")");
  }
  if (mutant.noticed_by.size() > most)
    measures.push_back(fmt::format("{} more", mutant.noticed_by.size() - most));
  return "noticed by " + join_words(measures);
}

std::string score_sentence(const MutationResult& result) {
  const SetResult& test = result.test();
  if (result.partial) return partial_sentence(*result.partial, test);
  const bool searched =
      std::ranges::count(result.operators, SearchKind::binary, &OperatorResult::search) > 0;
  if (test.k_score) {
    std::string noun = searched ? "grid mutant" : "mutant";
    if (result.settings.quick) noun = "post-training mutant";
    return fmt::format(
        "The test set kills {} of {}: {}k-score {}{}", test.killed, count_of(test.judged, noun),
        result.settings.early_stop ? "predicted " : "", format_score(test.k_score),
        searched && test.deepcrime_score ? ". With the binary searches, DeepCrime's score is " +
                                               format_score(test.deepcrime_score)
                                         : "");
  }
  if (searched && !result.scores_training_set())
    return "The test set has no score: DeepCrime's needs the training set, which early stopping "
           "leaves out";
  if (test.deepcrime_score)
    return "DeepCrime's score of the test set is " + format_score(test.deepcrime_score);
  return searched ? "The test set has no score: no binary search ended in stable kills, which more "
                    "instances may bring"
                  : "The test set has no score: no mutant was judged";
}

std::string evidence_of(const MutantOnSet& verdict, const MutationResult& result) {
  std::string test = "p " + report::format_p(verdict.p);
  if (verdict.posterior) test += "; kill probability " + format_score(verdict.posterior->mean);
  if (verdict.predicted) {
    test =
        fmt::format("after {}, a kill had a probability of {}",
                    count_of(verdict.instances, "instance"), format_score(verdict.chance_of_kill));
  }
  return fmt::format("{} {} against the original's {}; {}", result.subject.metric_label,
                     format_metric(verdict.sample.mean), format_metric(result.test().original.mean),
                     test);
}

/// The user's own operators, which are not in the registry, all change the training data.
bool damages_data(const MutantResult& mutant) {
  const Operator* kind = find_named(operators(), mutant.operator_name.value_or(""));
  return kind == nullptr || kind->damages_data;
}

Names sentences_of(const std::vector<Survivor>& survivors) {
  Names sentences;
  for (const Survivor& survivor : survivors) sentences.push_back(survivor.sentence);
  return sentences;
}

/// A file that lost part of its training can still beat a guess. Three deviations of the seeds and
/// the test set together keep a healthy file from being blamed.
bool trails_originals(const FileScore& file, const OriginalSample& originals) {
  const double loss = (originals.mean - file.metric) * (file.lower_is_better ? -1 : 1);
  return file.standard_error && loss > 3 * std::hypot(originals.deviation, *file.standard_error);
}

}  // namespace

Survivors find_survivors(const MutationResult& result) {
  Survivors found;
  for (const MutantResult& mutant : result.mutants) {
    const MutantOnSet* verdict = mutant.verdict();
    if (verdict == nullptr) continue;
    // A better score from damaged data points to chance or a skewed test set, so it gives no hint.
    const bool is_better = verdict->better == true && !damages_data(mutant);
    if (verdict->killed && !is_better) continue;
    if (!is_better && !mutant.noticed_by.empty()) {
      found.noticed.push_back({mutant.id, noticed_sentence(mutant, result), notices_words(mutant)});
      continue;
    }
    // Each instance of a post-training mutant is another edit, and the test set may notice some.
    std::string opening = mutant.post_training ? "The test set does not reliably notice when "
                                               : "The test set does not notice when ";
    std::vector<Survivor>* group = &found.others;
    if (is_better) {
      opening = "The model is better when ";
      if (!mutant.post_training) group = &found.hints;
    } else if (result.scores_training_set()) {
      group = mutant.is_killed("train") ? &found.missed : &found.unnoticed;
    }
    group->push_back({mutant.id,
                      opening + mutant.description + (verdict->predicted ? " (predicted)." : "."),
                      evidence_of(*verdict, result)});
  }
  return found;
}

std::string campaign_headline(const MutationResult& result) {
  const bool is_leak = result.overlap && result.overlap->is_leak;
  return score_sentence(result) +
         (is_leak ? ", but it shares too many rows with the training set to test the model" : "");
}

Names scope_sentences(const MutationResult& result) {
  Names scope = result.settings.quick ? Names() : result.subject.retrained_as;
  const std::optional<std::string> caveat = result.subject.seen_rows_caveat("test");
  if (result.settings.quick && caveat) scope.push_back(*caveat);
  if (result.identical_originals) {
    scope.emplace_back(
        "The originals are all identical, so a kill needs a loss of at least the metric's standard "
        "error on that set.");
  }
  return scope;
}

void MutationResult::add_findings(report::Findings& findings, const GateNames& gates) const {
  using enum report::Level;
  const auto add = [&](report::Level level, std::string_view check, std::string title,
                       Names details, std::string next, std::optional<std::string> command = {}) {
    findings.push_back({.level = level,
                        .check = std::string(check),
                        .title = std::move(title),
                        .details = std::move(details),
                        .next = std::move(next),
                        .kind = kind(),
                        .command = std::move(command)});
  };
  const bool is_told = std::ranges::count(gates.failed, "acceptance") > 0;
  if (model_file && !is_told && trails_originals(*model_file, test().original)) {
    add(weakness, "file_behind_originals",
        "The model file is clearly worse than our retraining of it",
        {fmt::format("Its {} is {}, and that of the retrained originals is {}.",
                     model_file->metric_label, format_metric(model_file->metric),
                     format_metric(test().original.mean))},
        "See that it holds the weights that you meant to ship, and that 'preprocess' is what it "
        "was trained with. This scores it again:",
        "deepassay check");
  }
  Survivors survivors = find_survivors(*this);
  // A finding shows only a few, and those that 'accept' catches best make the case for it.
  const auto caught = [&](const Survivor& survivor) {
    const assertions::KnownFault* fault = known_fault(*this, survivor.id);
    return fault != nullptr ? fault->caught : 0;
  };
  std::ranges::stable_sort(survivors.noticed, std::greater<>(), caught);
  if (!survivors.noticed.empty()) {
    std::string next =
        "Assert those too. A full campaign writes their limits into acceptance.json:";
    std::optional<std::string> command = "deepassay mutate";
    if (acceptance && subject.program) {
      // A script's model is in no file that 'accept' could open.
      next =
          "Commit acceptance.json from the output folder. Then judge each new model in a test, "
          "with deepassay.accept(model, test_data).";
      command.reset();
    } else if (acceptance) {
      next = "Commit acceptance.json from the output folder, and judge each new model by it:";
      command = "deepassay accept " + shell_words({subject.model_file.value_or("MODEL")});
    }
    // Faults that hardly show in a single run leave nothing to do.
    add(acceptance && caught(survivors.noticed[0]) < 0.5 ? note : weakness, "weak_assertion",
        fmt::format("The {} misses {} that other measures of the same test set notice",
                    subject.metric_label, count_of(survivors.noticed.size(), "training fault")),
        sentences_of(survivors.noticed), next, command);
  }
  if (!survivors.missed.empty()) {
    add(weakness, missed_faults_check,
        fmt::format(
            "{} {} that the training set shows",
            identical_originals ? "The test set misses" : "No measure of the test set notices",
            count_of(survivors.missed.size(), "training fault")),
        sentences_of(survivors.missed),
        "This finds the missing inputs in a --pool of labelled ones, or makes images and texts:",
        "deepassay strengthen");
  }
  if (!survivors.others.empty()) {
    add(weakness, "survivors",
        "The test set misses " + count_of(survivors.others.size(), "deliberate fault"),
        sentences_of(survivors.others),
        "Add harder test inputs. With a training set, this finds them:", "deepassay strengthen");
  }
  Names details = scope_sentences(*this);
  if (control.is_killed())
    details.emplace(
        details.begin(),
        "The test set also tells the original from its own retraining, so distrust kills with a "
        "small effect, or use more instances.");
  details.insert(details.begin(),
                 "A mutant is the model with one deliberate fault, and a test set kills it by "
                 "scoring it clearly lower.");
  const bool is_gated = std::ranges::any_of(gates.applied, [](const auto& name) {
    return name == "k_score" || name == "baseline_k_score";
  });
  add(note, "mutation_score", campaign_headline(*this), details,
      is_gated ? "A gate watches this."
               : "Keep this from falling with a gate: see 'gates' in the project file.");
}

}  // namespace deepassay::mutation
