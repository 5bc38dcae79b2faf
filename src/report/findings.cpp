#include "report/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/registry.hpp"
#include "methods/mutation/operator.hpp"
#include "report/criteria.hpp"
#include "report/tested.hpp"
#include "project/sets/overlap.hpp"

namespace deepassay::report {
namespace {

bool scores_training_set(const Json& result) {
  return std::ranges::count(sets_in_report_order(result), "train") > 0;
}

std::string make_headline(const Json& result) {
  const Json& test = result.at("sets").at("test");
  const bool searched = std::ranges::any_of(
      result.at("operators"), [](const Json& entry) { return entry.at("search") == "binary"; });
  const std::string deepcrime = format_score(test.at("deepcrime_score"));
  if (!test.at("k_score").is_null()) {
    std::string noun = searched ? "grid mutant" : "mutant";
    if (result.at("settings").at("quick") == true) noun = "post-training mutant";
    return fmt::format("The test set kills {} of {}: {}k-score {}{}", text_of(test.at("killed")),
                       count_of(test.at("judged"), noun),
                       result.at("settings").at("early_stop") == true ? "predicted " : "",
                       format_score(test.at("k_score")),
                       searched && deepcrime != "-"
                           ? ". With the binary searches, DeepCrime's score is " + deepcrime
                           : "");
  }
  if (searched && !scores_training_set(result))
    return "The test set has no score: DeepCrime's needs the training set, which early stopping "
           "leaves out";
  if (!test.at("deepcrime_score").is_null())
    return "DeepCrime's score of the test set is " + deepcrime;
  return searched ? "The test set has no score: no binary search ended in stable kills, which more "
                    "instances may bring"
                  : "The test set has no score: no mutant was judged";
}

std::vector<Names> make_score_table(const Json& result) {
  std::vector<Names> table{{"set", "inputs",
                            "original's " + text_of(result.at("subject").at("metric_label")),
                            "killed", "k-score", "d-score", "corrected", "DeepCrime's score"}};
  for (const std::string& name : sets_in_report_order(result)) {
    const Json& set = result.at("sets").at(name);
    const Json& original = set.at("original");
    table.push_back({name, text_of(set.at("inputs")),
                     fmt::format("{} ± {:.2g}", format_metric(original.at("mean")),
                                 number_from(original.at("deviation"))),
                     format_kills(set), format_score(set.at("k_score")),
                     format_score(set.at("d_score")), format_score(set.at("d_score_corrected")),
                     fmt::format("{} ({})", format_score(set.at("deepcrime_score")),
                                 count_of(set.at("deepcrime_operators"), "operator"))});
  }
  std::size_t columns = table[0].size() - (scores_training_set(result) ? 0 : 1);
  if (result.at("settings").at("early_stop") == true) columns -= 2;
  for (Names& row : table) row.resize(columns);
  return table;
}

void note_weak_set(const Json& result, Names& notes) {
  const Json& sensitivity = result.at("sensitivity");
  if (sensitivity.at("weak_set").is_null()) return;
  const std::string name = text_of(sensitivity.at("weak_set"));
  const Json& derived = result.at("sets").at(name).at("derived");
  std::string note = fmt::format("The weak set is {}.",
                                 derived.is_null() ? "your set " + quote(name) : text_of(derived));
  Names drops;
  for (const auto& [key, label] :
       {std::pair{"k_score", "k-score"},
        {"deepcrime_score", "DeepCrime's score over the operators that count on both"}}) {
    if (sensitivity.at(key).is_null()) continue;
    const double drop = number_from(sensitivity.at(key));
    const std::string change =
        fmt::format("{:.0f}% {}", std::abs(drop), drop < 0 ? "higher" : "lower");
    drops.push_back(fmt::format("{} by {}", drop == 0 ? "the same" : change, label));
  }
  note += drops.empty() ? " Sensitivity is not defined: no operator has a score above 0 on the "
                          "test set and a stable one here."
                        : fmt::format(" Sensitivity: it scores {}.", join_words(drops));
  notes.push_back(note);
}

std::string note_control(const Json& control) {
  if (control.at("status") == "crashed" || control.at("status") == "timed_out")
    return "The control failed: " + text_of(control.at("reason"));
  Names killers;
  for (const auto& [name, verdict] : control.at("sets").items()) {
    if (verdict.at("killed") == true) killers.push_back(quote(name));
  }
  if (killers.empty()) return "The control (the original, retrained) survives, as it should.";
  return fmt::format(
      "The control (the original, retrained) is killed by {}: chance alone kills some "
      "mutants, so distrust kills with a small effect, or use more instances.",
      join_words(killers));
}

void note_operator(const Json& entry, const Names& sets, Names& notes) {
  const std::string name = text_of(entry.at("name"));
  Names boundaries;
  for (const std::string& set : sets) {
    const Json& scores = entry.at("sets").at(set);
    const Json& boundary = scores.at("boundary");
    boundaries.push_back(
        fmt::format("{} {}", set, boundary.is_null() ? "none" : text_of(boundary)));
    if (scores.at("reversals").empty()) continue;
    const Json& first = scores.at("reversals").at(0);
    notes.push_back(fmt::format(
        "Kills are not monotone for {} on {}: {} is killed, but the stronger {} survives.{}", name,
        quote(set), text_of(first.at("killed")), text_of(first.at("survived")),
        entry.at("search") == "binary" ? " Its boundary is uncertain." : ""));
  }
  if (entry.at("search") == "binary") {
    notes.push_back(fmt::format("Mildest kill that binary search found for {}: {}.", name,
                                join_words(boundaries, ", ")));
  }
}

void note_unjudged(const Json& result, Names& notes) {
  std::size_t idle = 0;
  for (const Json& mutant : result.at("mutants")) {
    if (mutant.at("status") == "no_op" || mutant.at("status") == "duplicate") ++idle;
    const Json& status = mutant.at("status");
    if (status != "crashed" && status != "timed_out" && status != "not_applicable" &&
        status != "inconclusive")
      continue;
    notes.push_back(fmt::format("{} is in no score: {}", text_of(mutant.at("id")),
                                text_of(mutant.at("reason"))));
  }
  if (idle == 0) return;
  notes.push_back(fmt::format("Not trained, for changing nothing or equalling another: {}.",
                              count_of(idle, "mutant")));
}

std::string describe_test(const Json& verdict) {
  if (verdict.at("predicted") == true) {
    return fmt::format("after {} instances, a kill had a chance of {}",
                       text_of(verdict.at("instances")),
                       format_score(verdict.at("chance_of_kill")));
  }
  const Json& posterior = verdict.at("posterior");
  return "p " + format_p(verdict.at("p")) +
         (posterior.is_null() ? "" : "; kill probability " + format_score(posterior.at("mean")));
}

/// The user's own operators, which are not in the registry, all change the training data.
bool damages_data(const Json& mutant) {
  const mutation::Operator* kind =
      find_named(mutation::operators(), text_of(mutant.at("operator")));
  return kind == nullptr || kind->damages_data;
}

Names make_scope(const Json& result) {
  const bool is_quick = result.at("settings").at("quick") == true;
  Names scope = is_quick ? Names() : retrained_as(result);
  if (is_quick && rests_on_seen_rows(result)) scope.emplace_back(seen_rows_sentence);
  if (result.value("identical_originals", false))
    scope.emplace_back(
        "The originals are all identical, so a kill needs a loss of at least the metric's standard "
        "error on that set.");
  return scope;
}

void add_mutant(const Json& mutant, const Json& result, Findings& findings) {
  const Json& verdict = mutant.at("sets").at("test");
  // Damaged data that score better tell of chance or of a skewed test set, and are no advice.
  const bool better = verdict.at("better") == true && !damages_data(mutant);
  if (verdict.at("killed") != false && !better) return;
  const std::string description = text_of(mutant.at("description"));
  // Each instance of a post-training mutant is another edit, and the test set may notice some.
  std::string opening = mutant.at("post_training") == true
                            ? "The test set does not reliably notice when "
                            : "The test set does not notice when ";
  if (better) opening = "The model is better when ";
  const Finding finding{
      text_of(mutant.at("id")),
      opening + description + (verdict.at("predicted") == true ? " (predicted)" : ""),
      fmt::format("{} {} against the original's {}; {}",
                  text_of(result.at("subject").at("metric_label")),
                  format_metric(verdict.at("mean")),
                  format_metric(result.at("sets").at("test").at("original").at("mean")),
                  describe_test(verdict))};
  if (better) {
    (mutant.at("post_training") == true ? findings.survivors : findings.hints).push_back(finding);
  } else if (!scores_training_set(result)) {
    findings.survivors.push_back(finding);
  } else {
    (mutant.at("sets").at("train").at("killed") == true ? findings.missed : findings.unnoticed)
        .push_back(finding);
  }
}

}  // namespace

std::string text_of(const Json& value) {
  if (value.is_number_float()) return format_number(value.get<double>());
  return value.is_string() ? value.get<std::string>() : to_text(value);
}

std::string format_metric(const Json& number) {
  if (number.is_null()) return "-";
  const double value = number_from(number);
  return std::abs(value) >= 1000 && std::abs(value) < 1e9 ? fmt::format("{:.0f}", value)
                                                          : fmt::format("{:#.4g}", value);
}

std::string format_score(const Json& score) {
  return score.is_null() ? "-" : fmt::format("{:.2f}", number_from(score));
}

std::string format_p(const Json& p) {
  if (p.is_null()) return "-";
  return number_from(p) < 0.001 ? "< 0.001" : fmt::format("{:.3f}", number_from(p));
}

std::string format_ratio(const Json& ratio) {
  return number_from(ratio) > 100 ? "> 100" : fmt::format("{:.3f}", number_from(ratio));
}

std::string format_kills(const Json& scores) {
  return text_of(scores.at("killed")) + " of " + text_of(scores.at("judged"));
}

std::string kill_word(const Json& verdict) {
  if (verdict.at("diverged") == true) return "diverged";
  if (verdict.at("killed") == true) return "killed";
  return verdict.at("better") == true ? "better" : "survived";
}

std::string verdict_word(const Json& mutant, const std::string& set) {
  const Json& verdict = mutant.at("sets").at(set);
  if (!verdict.at("killed").is_null()) return kill_word(verdict);
  std::string status = text_of(mutant.at("status"));
  std::ranges::replace(status, '_', status == "no_op" ? '-' : ' ');
  return status;
}

Names sets_in_report_order(const Json& result) {
  Names names;
  for (const auto& [name, set] : result.at("sets").items()) {
    if (set.at("scored") == true) names.push_back(name);
  }
  std::ranges::stable_sort(names, {}, [](const std::string& name) {
    return std::pair(name != "test", name == "train");
  });
  return names;
}

std::vector<const Json*> control_and_mutants(const Json& result) {
  std::vector<const Json*> all;
  if (result.at("settings").at("quick") == false) all.push_back(&result.at("control"));
  for (const Json& mutant : result.at("mutants")) all.push_back(&mutant);
  return all;
}

std::vector<const Json*> originals_and_mutants(const Json& result) {
  std::vector<const Json*> all;
  for (const char* list : {"originals", "mutants"}) {
    for (const Json& row : result.at(list)) all.push_back(&row);
  }
  return all;
}

Findings find_findings(const Json& result) {
  Findings findings{make_headline(result), make_score_table(result), make_scope(result)};
  findings.notes = findings.scope;
  if (const Json overlap = result.value("overlap", Json()); is_leak(overlap)) {
    findings.headline += ", but it shares too many rows with the training set to test the model";
    findings.notes.push_back(overlap_words(overlap) + ".");
  }
  for (const Json& warning : result.at("warnings"))
    findings.notes.push_back("Warning: " + text_of(warning) + ".");
  note_weak_set(result, findings.notes);
  if (result.at("settings").at("quick") == false && !result.value("identical_originals", false))
    findings.notes.push_back(note_control(result.at("control")));
  std::ranges::move(criteria_notes(result), std::back_inserter(findings.notes));
  for (const Json& entry : result.at("operators"))
    note_operator(entry, sets_in_report_order(result), findings.notes);
  note_unjudged(result, findings.notes);
  for (const Json& mutant : result.at("mutants")) add_mutant(mutant, result, findings);
  return findings;
}

}  // namespace deepassay::report
