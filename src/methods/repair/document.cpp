#include <numeric>

#include "methods/repair/result.hpp"
#include "report/numbers.hpp"

namespace deepassay::repair {
namespace {

report::Table model_table(const RepairResult& result) {
  using report::format_percent;
  report::Table table(
      {"Model", "held-out failures passed", "test set", "fixed", "newly broken", "p (McNemar)"});
  if (result.fresh_seeds > 0) table.header.emplace_back("fails in a fresh search");
  for (const auto& [name, scores] :
       {std::pair("before", result.before), std::pair("control", result.control),
        std::pair("repaired", result.repaired)}) {
    const PairedChange& change = scores.test_change;
    Names row{name,
              format_percent(scores.held_out_accuracy, 1),
              format_percent(scores.test_accuracy, 2),
              std::to_string(change.fixed),
              std::to_string(change.broken),
              report::format_p(change.p)};
    if (table.rows.empty()) std::fill(row.begin() + 3, row.end(), "");
    if (scores.fresh_failures)
      row.push_back(fmt::format("{} of {}", *scores.fresh_failures, result.fresh_seeds));
    table.add_plain(row);
  }
  return table;
}

std::string learning_sentence(const RepairResult& result) {
  const FineTuningSettings& settings = result.settings;
  const std::size_t made =
      std::accumulate(result.rounds.begin(), result.rounds.end(), std::size_t{0});
  return fmt::format(
      "It learned from {} of {}{}, in {}{}{}. The held-out ones are of {}.",
      count_of(result.failures.trained, "failure"), count_of(result.failures.trained_seeds, "seed"),
      made > 0 ? fmt::format(" and from {} that it made from training inputs", made) : "",
      result.rounds.size() > 1 ? count_of(result.rounds.size(), "round") + " of " : "",
      count_of(static_cast<std::size_t>(settings.epochs), "epoch"),
      settings.layers ? ", only in " + join_words(*settings.layers) : "",
      count_of(result.failures.held_out_seeds, "other seed"));
}

}  // namespace

report::Document RepairResult::document() const {
  using namespace report;
  Document page{"repair", headline()};
  page.add(model_table(*this)).say(learning_sentence(*this));
  const auto verdict = [](const PairedChange& change) {
    const char* words = change.worse ? "significantly worse" : "not significantly better";
    return fmt::format("{} (p {})", change.better ? "significantly better" : words,
                       format_p(change.p));
  };
  page.say(
      "The control had the same training without the failures. On the held-out ones, the repair "
      "is " +
      verdict(against_control.held_out) + ".");
  page.say(fmt::format("The test set is scored without {} that it learned from.",
                       count_of(test_inputs_left_out, "seed")));
  if (against_control.fresh_search) {
    page.say(
        "The fresh search edits the same test inputs against each model. There the repair is " +
        verdict(*against_control.fresh_search) + ".");
  } else {
    page.say("These failures were made for the old weights, and no fresh search was made" +
             (why_no_search ? ": " + *why_no_search : "") + ".");
  }
  if (settings.threshold) {
    page.say(fmt::format("An input passes if its error is at most {}.",
                         format_metric(settings.threshold)));
  }
  if (regressed) page.say("Lower --learning-rate or --share, or repair only some --layers.");
  page.add(Headline{}).say("The repaired model: " + Text(model_file.string(), Style::code));
  if (loading && !objection()) page.say("Load it with: " + Text(*loading, Style::code));
  return page;
}

}  // namespace deepassay::repair
