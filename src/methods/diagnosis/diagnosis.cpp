#include "methods/diagnosis/diagnosis.hpp"

#include <algorithm>

#include "methods/diagnosis/proof.hpp"
#include "methods/diagnosis/search.hpp"
#include "training/fixes/engine_fixes.hpp"
#include "training/fixes/script_runs.hpp"

namespace deepassay::diagnosis {
namespace {

using report::Level;

ScriptFinding finding_of(const SeenFinding& seen) {
  ScriptFinding finding{.level = read_json<Level>(seen.level),
                        .check = seen.check,
                        .title = seen.title,
                        .evidence = seen.evidence,
                        .advice = seen.advice};
  if (!seen.places.empty()) {
    finding.location = seen.places[0];
    finding.related = {seen.places.begin() + 1, seen.places.end()};
  }
  if (seen.fix) finding.fix = {.description = seen.fix->description};
  return finding;
}

/// The survey proves that test scores decide something, by running the script with other scores.
void settle_test_use(const ScriptRuns& runs, WatchedRun& watched) {
  try {
    for (const SeenFinding& finding : runs.surveyed_faults()) {
      if (finding.check == "test_data") watched.findings.push_back(finding);
    }
  } catch (const InputError&) {
    watched.failed_checks.emplace_back("test data");
  }
}

class Diagnosis {
 public:
  Diagnosis(const Program& program, const DiagnosisSettings& settings)
      : program_(program), settings_(settings), runs_(program, settings.workers) {}

  DiagnosisResult run() && {
    watched_ = runs_.watch(settings_.seed, settings_.steps);
    if (const std::optional<SeenFinding> question = watched_.test_may_steer) {
      if (can_settle(*question)) {
        settle_test_use(runs_, watched_);
      } else {
        watched_.findings.push_back(*question);
      }
    }
    std::erase_if(watched_.findings, [&](const SeenFinding& seen) { return silences(seen); });
    std::ranges::stable_sort(watched_.findings, {},
                             [](const SeenFinding& seen) { return read_json<Level>(seen.level); });
    for (const SeenFinding& seen : watched_.findings) result_.findings.push_back(finding_of(seen));
    budget_ = TrialBudget(runs_, settings_.budget);
    if (watched_.learning) mend_learning(*watched_.learning);
    for (std::size_t i = 0; i < watched_.findings.size(); ++i) {
      const std::optional<Remedy>& fix = watched_.findings[i].fix;
      if (fix && !is_chosen(*fix)) prove({*fix}, result_.findings[i]);
    }
    describe_run();
    return std::move(result_);
  }

 private:
  bool is_ignored(const std::string& check) const {
    return std::ranges::count(settings_.ignored, check) > 0;
  }

  /// That takes a whole training again, which is allowed for a short one whatever the budget.
  bool can_settle(const SeenFinding& question) const {
    constexpr double short_training = 60;
    return !question.is_silenced && !is_ignored(question.check) && !settings_.steps &&
           runs_.watch_seconds() < std::max(short_training, settings_.budget);
  }

  bool silences(const SeenFinding& seen) {
    if (!seen.is_silenced && !is_ignored(seen.check)) return false;
    result_.ignored.push_back(seen.check);
    return true;
  }

  /// A run that --steps has cut short is no measure for a fix.
  bool may_train() const { return settings_.budget > 0 && !settings_.steps; }

  double prove(const Remedies& remedies, ScriptFinding& finding) {
    if (!may_train()) return 1;
    program_.announce("trying on fresh seeds: " + printable(describe_fix(remedies)));
    const Confirmation confirmation = confirm_fix(budget_, remedies, settings_.seed);
    finding.fix = confirmation.fix;
    return confirmation.fix.confirmed ? confirmation.error : 1;
  }

  /// Checking the copy takes two runs of the script and ten trainings, which must pay off.
  void try_engine() {
    constexpr std::size_t checked_trainings = 10;
    const double trainings = runs_.seconds_for(FixTrials(checked_trainings));
    const double runs = 2 * runs_.watch_seconds();
    const bool pays = trainings > 2 * runs && runs + trainings < budget_.seconds_left();
    if (!watched_.scores.test || watched_.scores.validation) return;
    const bool is_cheap = settings_.is_engine_known && runs < budget_.seconds_left();
    if (is_cheap || pays) engine_ = settings_.open_engine(watched_);
    if (engine_) budget_.add_faster(*engine_);
  }

  FixChoices choices_for(const PoorLearning& learning) const {
    FixChoices choices;
    for (const SeenFinding& seen : watched_.findings) {
      if (!seen.fix) continue;
      const auto is_same = [&](const Remedy& own) { return own.name == seen.fix->name; };
      const bool is_required = std::ranges::count(learning.faults, seen.check) > 0 &&
                               std::ranges::none_of(choices.required, is_same);
      (is_required ? choices.required : choices.optional).push_back(*seen.fix);
    }
    choices.optional.insert(choices.optional.end(), learning.remedies.begin(),
                            learning.remedies.end());
    return choices;
  }

  Remedies search(const PoorLearning& learning) {
    const FixChoices choices = choices_for(learning);
    if (!may_train() || (choices.required.empty() && choices.optional.empty())) return {};
    program_.announce("the model learns badly, so looking for a change that helps");
    if (choices.required.empty() && std::ranges::any_of(choices.optional, is_edit_of_recipe))
      try_engine();
    Remedies found =
        search_fixes(budget_, choices, watched_.scores, learning.target, settings_.seed);
    // Without time for a search, the likeliest is proved, or its finding says what that would take.
    if (found.empty() && budget_.trainings() == 0) return {choices.optional[0]};
    return found;
  }

  void mend_learning(const PoorLearning& learning) {
    const bool has_fault = learning.is_explained && result_.count(Level::fault) > 0;
    // A fault that no edit can mend, such as wrong labels, would defeat every remedy.
    const bool is_beyond_edits = has_fault && std::ranges::none_of(watched_.findings, has_fix);
    const bool is_silenced = silences(learning.finding);
    if (!is_beyond_edits && !is_silenced) chosen_ = search(learning);
    ScriptFinding own = finding_of(learning.finding);
    if (chosen_.empty() && budget_.trainings() > 0) {
      own.evidence += fmt::format(" No change helped in {}.",
                                  count_of(budget_.trainings(), "further training"));
    }
    const double error = chosen_.empty() ? 1 : prove(chosen_, own);
    // That a small change teaches it much proves that there was much to learn.
    constexpr double clearly_learned = 0.6;
    const bool is_fault = learning.is_guessing && error < clearly_learned && !has_fault;
    if (credit_findings(own.fix, is_fault) || is_silenced) return;
    if (error < 1) {
      own.related = {own.location};
      own.location = chosen_[0].place;
      own.advice = as_sentence(describe_fix(chosen_));
      own.level =
          is_fault || (own.level == Level::fault && !has_fault) ? Level::fault : Level::weakness;
    }
    if (error < 1 || (!learning.is_explained && own.level != Level::note))
      result_.findings.push_back(own);
  }

  /// Gives the proof to the findings whose fixes were chosen. Returns whether there are any.
  bool credit_findings(const std::optional<ProvedFix>& proof, bool is_fault) {
    bool has_any = false;
    for (std::size_t i = 0; i < watched_.findings.size(); ++i) {
      const std::optional<Remedy>& fix = watched_.findings[i].fix;
      if (!fix || !is_chosen(*fix)) continue;
      result_.findings[i].fix = proof;
      if (is_fault) result_.findings[i].level = Level::fault;
      has_any = true;
    }
    return has_any;
  }

  bool is_chosen(const Remedy& fix) const {
    return std::ranges::count(chosen_, fix.name, &Remedy::name) > 0;
  }

  static bool has_fix(const SeenFinding& seen) { return seen.fix.has_value(); }

  static std::string as_sentence(std::string words) {
    words[0] = static_cast<char>(std::toupper(words[0]));
    return words + ".";
  }

  void describe_run() {
    std::ranges::stable_sort(result_.findings, {}, &ScriptFinding::level);
    result_.verdict = result_.count(Level::open) > 0 || !watched_.failed_checks.empty()
                          ? Verdict::inconclusive
                          : Verdict::pass;
    if (result_.count(Level::fault) > 0) result_.verdict = Verdict::fail;
    result_.script = program_.script.string();
    result_.framework = watched_.framework;
    result_.steps = watched_.steps;
    result_.is_complete = watched_.is_complete;
    if (watched_.scores.train) {
      result_.metric = watched_.metric;
      result_.score = watched_.scores.for_reporting().value;
      const char* held_out = watched_.test_is_validation ? "validation" : "test";
      result_.scored_on = watched_.scores.test ? held_out : "train";
    }
    result_.notes = watched_.notes;
    if (!watched_.failed_checks.empty()) {
      result_.notes.push_back(fmt::format("these could not be checked in this script: {}",
                                          join_words(watched_.failed_checks)));
    }
    result_.trainings = budget_.trainings();
    result_.watch_seconds = runs_.watch_seconds();
  }

  const Program& program_;
  const DiagnosisSettings& settings_;
  ScriptRuns runs_;
  std::unique_ptr<FixTrainer> engine_;
  TrialBudget budget_{runs_, 0};
  WatchedRun watched_;
  DiagnosisResult result_;
  /// The search has chosen these, which are then proved together.
  Remedies chosen_;
};

}  // namespace

DiagnosisResult diagnose(const Program& program, const DiagnosisSettings& settings) {
  return Diagnosis(program, settings).run();
}

}  // namespace deepassay::diagnosis
