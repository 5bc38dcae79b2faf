#include "report/criteria.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/findings.hpp"

namespace deepassay::report {
namespace {

std::string format_percent(const Json& share) {
  return share.is_null() ? "-" : fmt::format("{:.1f}%", 100 * number_from(share));
}

std::string note_early_stopping(const Json& result) {
  std::size_t predicted = 0;
  std::size_t used = 0;
  std::size_t judged = 0;
  for (const Json& mutant : result.at("mutants")) {
    const Json& verdict = mutant.at("sets").at("test");
    if (verdict.at("killed").is_null()) continue;
    ++judged;
    used += verdict.at("instances").get<std::size_t>();
    if (verdict.at("predicted") == true) ++predicted;
  }
  return fmt::format(
      "Early stopping: {} of {} are predicted, not tested, and the mutants needed {} of their {} "
      "instances. Only the test set is scored, without d-scores.",
      predicted, count_of(judged, "verdict"), used,
      judged * result.at("settings").at("instances").get<std::size_t>());
}

std::string note_posterior(const Json& result, const Json& score) {
  const Json& bands = result.at("settings").at("bands");
  return fmt::format(
      "From pools of {} instances, the test set's k-score is {} on average, and {} in 95% of "
      "repeats. Likely killed: {}; inconclusive: {}; likely not killed: {}. By deepassay's "
      "convention, a ratio from {} to {} is inconclusive.",
      text_of(result.at("settings").at("pool")), format_score(score.at("mean")),
      format_interval(score.at("interval")), text_of(score.at("likely_killed")),
      text_of(score.at("inconclusive")), text_of(score.at("likely_not_killed")),
      text_of(bands.at(0)), text_of(bands.at(1)));
}

std::string note_diversity(const Json& result) {
  const Json& control = result.at("control").at("sets").at("test");
  std::string note =
      "The d-score is the share of models that a set's inputs tell apart; distinct vectors need "
      "not mean distinct faults.";
  if (control.at("d_bits").is_null()) return note;
  return fmt::format(
      "{} Chance alone tells the control from the original on {}, and on {} after correction{}.",
      note, count_of(control.at("d_bits"), "test input"), text_of(control.at("d_bits_corrected")),
      control.at("d_bits") > control.at("d_bits_corrected") ? ", so prefer the corrected score"
                                                            : "");
}

std::string note_telling_inputs(const Json& inputs) {
  Names rows;
  for (const Json& input : inputs) rows.push_back(text_of(input.at("input")));
  return fmt::format(
      "Test inputs that tell most mutants apart (rows from 0): {}. They make {} groups of the "
      "mutants and the original.",
      join_words(rows), text_of(inputs.back().at("distinct")));
}

std::string note_redundancy(const Json& redundancy) {
  const Json& tolerance = redundancy.at("tolerance");
  return fmt::format("Of {} that some set kills, trivial: {}; redundant: {} (on {}{}).",
                     count_of(redundancy.at("killed"), "mutant"), text_of(redundancy.at("trivial")),
                     text_of(redundancy.at("redundant")), quote(text_of(redundancy.at("set"))),
                     tolerance.is_null()
                         ? ""
                         : ", where an error up to " + format_metric(tolerance) + " is right");
}

}  // namespace

std::string format_interval(const Json& interval) {
  return format_score(interval.at(0)) + " to " + format_score(interval.at(1));
}

std::string as_words(const Json& name) {
  std::string words = name.is_null() ? "" : text_of(name);
  std::ranges::replace(words, '_', ' ');
  return words;
}

Names criteria_notes(const Json& result) {
  const Json& test = result.at("sets").at("test");
  Names notes;
  if (!damage_table(result).empty()) {
    notes.emplace_back(
        "Post-training mutants are edits of a trained model. They are quick, but less realistic "
        "than faults in training, so their scores do not stand in for those of retrained mutants.");
  }
  if (!test.at("least_difference").is_null()) {
    notes.push_back(
        fmt::format("A kill by the test set needs a change of at least {:.2g}, half the standard "
                    "error of its {}.",
                    number_from(test.at("least_difference")),
                    text_of(result.at("subject").at("metric_label"))));
  }
  if (result.at("settings").at("early_stop") == true) notes.push_back(note_early_stopping(result));
  if (!test.at("posterior").is_null())
    notes.push_back(note_posterior(result, test.at("posterior")));
  if (!test.at("d_score").is_null()) notes.push_back(note_diversity(result));
  if (!test.at("telling_inputs").empty())
    notes.push_back(note_telling_inputs(test.at("telling_inputs")));
  if (!result.at("redundancy").is_null()) notes.push_back(note_redundancy(result.at("redundancy")));
  return notes;
}

std::vector<Names> posterior_table(const Json& result) {
  std::vector<Names> table{{"mutant", "kill probability", "95% interval", "ratio", "verdict"}};
  for (const Json* mutant : control_and_mutants(result)) {
    const Json& posterior = mutant->at("sets").at("test").at("posterior");
    if (posterior.is_null()) continue;
    table.push_back({text_of(mutant->at("id")), format_score(posterior.at("mean")),
                     format_interval(posterior.at("interval")), format_ratio(posterior.at("ratio")),
                     as_words(posterior.at("verdict"))});
  }
  return table.size() > 1 ? table : std::vector<Names>();
}

std::vector<Names> telling_input_table(const Json& result, const std::string& set) {
  std::vector<Names> table{{"row", "target", "mutants told from the original", "groups so far"}};
  for (const Json& input : result.at("sets").at(set).at("telling_inputs")) {
    Names target;
    for (const Json& value : input.at("target"))
      target.push_back(value.is_string() ? text_of(value) : format_metric(value));
    table.push_back({text_of(input.at("input")), join_words(target, ", "),
                     text_of(input.at("mutants")), text_of(input.at("distinct"))});
  }
  return table.size() > 1 ? table : std::vector<Names>();
}

std::vector<Names> damage_table(const Json& result) {
  std::vector<Names> table{
      {"post-training operator", "killed", "right inputs broken", "classes hit"}};
  const auto add_row = [&](const std::string& name, const std::string& killed, const Json& scores) {
    table.push_back({name, killed, format_percent(scores.at("broken_inputs")),
                     format_percent(scores.at("broken_classes"))});
  };
  for (const Json& entry : result.at("operators")) {
    const Json& test = entry.at("sets").at("test");
    if (entry.at("post_training") == true)
      add_row(text_of(entry.at("name")), format_kills(test), test);
  }
  if (table.size() == 1) return {};
  add_row("all", "", result.at("sets").at("test"));
  return table;
}

}  // namespace deepassay::report
