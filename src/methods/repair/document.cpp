#include "methods/repair/result.hpp"
#include "report/numbers.hpp"

namespace deepassay::repair {

report::Document RepairResult::document() const {
  using namespace report;
  Document page{"repair", headline()};
  Table table({"Model", "held-out failures", "test set", "against before (McNemar)"});
  for (const auto& [name, scores] : {std::pair("before", before), std::pair("control", control),
                                     std::pair("repaired", repaired)}) {
    const PairedChange& change = scores.test_change;
    table.add_plain({name, format_percent(scores.held_out_accuracy, 2),
                     format_percent(scores.test_accuracy, 2),
                     table.rows.empty() ? ""
                                        : fmt::format("{} fixed, {} broken, p {}", change.fixed,
                                                      change.broken, format_p(change.p))});
  }
  page.add(std::move(table));
  page.say(fmt::format("It learned from {} of {} for {}{}. The held-out ones are of {}.",
                       count_of(failures.trained, "failure"),
                       count_of(failures.trained_seeds, "seed"),
                       count_of(static_cast<std::size_t>(settings.epochs), "epoch"),
                       settings.layers ? ", only in " + join_words(*settings.layers) : "",
                       count_of(failures.held_out_seeds, "other seed")));
  const PairedChange& gain = against_control.held_out;
  page.say(fmt::format(
      "The control had those epochs without the failures. On the held-out ones, the repair is "
      "{}significantly better (p {}).",
      gain.better ? "" : "not ", format_p(gain.p)));
  page.say(fmt::format("The test set is scored without {} that it learned from.",
                       count_of(test_inputs_left_out, "seed")));
  page.say(
      "These failures were made for the old weights. Run 'deepassay generate' on the repaired "
      "model to see what is left.");
  if (settings.threshold) {
    page.say(fmt::format("An input passes if its error is at most {}.",
                         format_metric(settings.threshold)));
  }
  if (regressed) page.say("Lower --learning-rate or --share, or repair only some --layers.");
  page.add(Headline{}).say("The repaired model: " + Text(model_file.string(), Style::code));
  if (loading) page.say("Load it with: " + Text(*loading, Style::code));
  return page;
}

}  // namespace deepassay::repair
