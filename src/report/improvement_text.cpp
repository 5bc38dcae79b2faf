#include <fmt/format.h>

#include "report/findings.hpp"
#include "report/improvement.hpp"
#include "report/table.hpp"

namespace deepassay::report {
namespace {

std::string exact_percent(const Json& share) { return fmt::format("{:.2f}%", 100 * number_from(share)); }

void add_file(Improvement& words, const std::string& meaning, const Json& path) {
  if (!path.is_null()) words.files.push_back({meaning, text_of(path)});
}

void note_split(Improvement& words, const Json& result) {
  if (!result.value("keep_split_as", Json()).is_null())
    words.notes.push_back(keep_split_sentence(result));
}

void add_confirmation(Improvement& words, const Json& result, const char* retrained) {
  std::vector<Names> sets{{"The set", "inputs",
                           "original's " + text_of(result.at("subject").at("metric_label")),
                           "killed", "k-score", "corrected d-score"}};
  for (const char* side : {"before", "after"}) {
    const Json& set = result.at(side);
    sets.push_back({side, text_of(set.at("inputs")), format_metric(set.at("original")),
                    format_kills(set), format_score(set.at("k_score")),
                    format_score(set.at("d_score_corrected"))});
  }
  std::vector<Names> mutants{{"Mutant", "before", "after", "effect before", "effect after"}};
  const auto add = [&](const Json& mutant) {
    const auto word = [&](const char* side) {
      return mutant.at(side).at("killed") == true ? "killed" : "survived";
    };
    mutants.push_back({text_of(mutant.at("id")), word("before"), word("after"),
                       format_score(mutant.at("before").at("effect_size")),
                       format_score(mutant.at("after").at("effect_size"))});
  };
  add(result.at("control"));
  for (const Json& mutant : result.at("mutants")) {
    const bool is_aim = result.at("kind") == "strengthening" && mutant.at("target") == true;
    if (is_aim || mutant.at("before").at("killed") != mutant.at("after").at("killed")) add(mutant);
  }
  words.tables = {sets, mutants};
  words.notes.push_back(
      fmt::format("The original, the control and {} were trained anew for these figures, so they "
                  "can differ from the campaign's.",
                  retrained));
  words.notes.emplace_back(
      result.at("control").at("after").at("killed") == true
          ? "The new set kills the control (the original, retrained), as chance does once in 40 "
            "times. Distrust small effects, and try another --seed."
          : "The control (the original, retrained) survives, as it should.");
}

Improvement strengthening(const Json& result) {
  Improvement words{"strengthening the tests"};
  const std::string set = quote(text_of(result.at("set")));
  const std::string targets = count_of(result.at("targets"), "killable survivor");
  const bool is_pool = result.at("source") == "pool";
  if (result.at("targets") == 0) {
    words.headline =
        fmt::format("The set {} already kills every mutant that the training set kills", set);
    words.notes.emplace_back("There is nothing to add, so no set is saved.");
    return words;
  }
  if (result.at("added").empty()) {
    words.headline =
        fmt::format("No input was found that helps the set {} with its {}", set, targets);
    words.notes.emplace_back(is_pool ? "Try a larger pool."
                                     : "Try more --evaluations, or a --pool.");
    return words;
  }
  words.headline =
      fmt::format("With {}, the set {} kills {} of its {}",
                  count_of(result.at("added").size(), is_pool ? "more input" : "generated input"),
                  set, text_of(result.at("targets_killed")), targets);
  if (result.at("control").at("after").at("killed") == true)
    words.headline += ", but also the control, so that may be chance";
  if (result.at("after").at("killed") < result.at("before").at("killed"))
    words.headline += "; in all it kills fewer mutants than before, so do not use it";
  words.notes.emplace_back(
      "A killable survivor is a mutant that the set missed and the training set kills.");
  add_confirmation(words, result, "those survivors");
  if (result.at("targets_killed_before") > 0)
    words.notes.push_back(
        fmt::format("On the new instances the set kills {} of them without any help.",
                    text_of(result.at("targets_killed_before"))));
  words.notes.emplace_back(
      is_pool
          ? "The inputs are no fair sample, so report the model's quality on the set as it was."
          : "A generated input keeps its seed's label: look at them before you keep them. They are "
            "made to be hard, so report the model's quality without them.");
  note_split(words, result);
  add_file(words, "The new inputs", result.at("added_file"));
  add_file(words, "The set with them", result.at("set_file"));
  return words;
}

Improvement reduction(const Json& result) {
  const Json& before = result.at("before");
  const Json& after = result.at("after");
  const auto kept = std::ranges::count_if(result.at("mutants"), [](const Json& mutant) {
    return mutant.at("before").at("killed") == true && mutant.at("after").at("killed") == true;
  });
  Improvement words{
      "reducing the tests",
      fmt::format("{} of the {} of the set {} keep {} of its {}", text_of(after.at("inputs")),
                  count_of(before.at("inputs"), "input"), quote(text_of(result.at("set"))), kept,
                  count_of(before.at("killed"), "kill"))};
  add_confirmation(words, result, "all mutants");
  words.notes.emplace_back(
      "The part is for finding faults. It is no fair sample, so it does not measure the model's "
      "quality.");
  note_split(words, result);
  add_file(words, "The part", result.at("set_file"));
  return words;
}

std::string test_change(const Json& change) {
  return fmt::format("{} fixed, {} broken, p {}", text_of(change.at("fixed")),
                     text_of(change.at("broken")), format_p(change.at("p")));
}

Improvement repair(const Json& result) {
  const Json& failures = result.at("failures");
  const Json& settings = result.at("settings");
  Improvement words{
      "repair",
      fmt::format("The repaired model passes {:.0f}% of {}{}",
                  100 * number_from(result.at("repaired").at("held_out_accuracy")),
                  count_of(failures.at("held_out"), "held-out failure"),
                  result.at("regressed") == true ? ", but is worse on the test set"
                                                 : ", with no significant loss on the test set")};
  std::vector<Names> table{{"Model", "held-out failures", "test set", "against before (McNemar)"}};
  for (const char* name : {"before", "control", "repaired"}) {
    const Json& model = result.at(name);
    table.push_back({name, exact_percent(model.at("held_out_accuracy")),
                     exact_percent(model.at("test_accuracy")),
                     table.size() == 1 ? "" : test_change(model.at("test_change"))});
  }
  words.tables = {table};
  const Json& gain = result.at("against_control").at("held_out");
  words.notes = {
      fmt::format("It learned from {} of {} for {}{}. The held-out ones are of {}.",
                  count_of(failures.at("trained"), "failure"),
                  count_of(failures.at("trained_seeds"), "seed"),
                  count_of(settings.at("epochs"), "epoch"),
                  settings.at("layers").is_null()
                      ? ""
                      : ", only in " + join_words(settings.at("layers").get<Names>()),
                  count_of(failures.at("held_out_seeds"), "other seed")),
      fmt::format("The control had those epochs without the failures. On the held-out ones, the "
                  "repair is {} (p {}).",
                  gain.at("better") == true ? "significantly better" : "not significantly better",
                  format_p(gain.at("p"))),
      fmt::format("The test set is scored without {} that it learned from.",
                  count_of(result.at("test_inputs_left_out"), "seed")),
      "These failures were made for the old weights. Run 'deepassay generate' on the repaired "
      "model to see what is left."};
  if (!settings.at("threshold").is_null())
    words.notes.push_back(fmt::format("An input passes if no output errs by more than {}.",
                                      format_metric(settings.at("threshold"))));
  if (result.at("regressed") == true)
    words.notes.emplace_back("Lower --learning-rate or --share, or repair only some --layers.");
  add_file(words, "The repaired model", result.at("model_file"));
  return words;
}

}  // namespace

std::string keep_split_sentence(const Json& result) {
  const Json& split = result.at("keep_split_as");
  return fmt::format(
      "Under 'data', {0} is split off the training set. Do not remove that entry, or its rows are "
      "trained on: rename it to {1}, and add the saved set below it as {0}.",
      quote(text_of(split.at("old"))), quote(text_of(split.at("new"))));
}

Improvement Improvement::of(const Json& result) {
  if (result.at("kind") == "repair") return repair(result);
  return result.at("kind") == "reduction" ? reduction(result) : strengthening(result);
}

std::string improvement_text(const Json& result) {
  const Improvement words = Improvement::of(result);
  std::string text = "\n";
  for (const std::vector<Names>& table : words.tables) text += text_table(table, "<>>>>>") + "\n";
  for (const std::string& note : words.notes) text += printable(note) + "\n";
  text += "\n" + printable(words.headline) + ".\n";
  for (const Names& file : words.files)
    text += fmt::format("{}: {}\n", file[0], printable(file[1]));
  return text;
}

}  // namespace deepassay::report
