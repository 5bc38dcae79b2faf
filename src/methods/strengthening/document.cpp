#include <algorithm>

#include "methods/strengthening/result.hpp"
#include "report/numbers.hpp"

namespace deepassay::strengthening {
namespace {

using namespace report;

/// Lists the mutants whose verdict changed, and with `lists_targets` all targets too.
void add_confirmation_tables(const SetChangeResult& result, const Confirmation& confirmed,
                             bool lists_targets, Document& page) {
  Table sets({"The set", "inputs", "original's " + result.subject.metric_label, "killed", "k-score",
              "corrected d-score"});
  for (const auto& [name, set] :
       {std::pair("before", confirmed.before), std::pair("after", confirmed.after)}) {
    sets.add_plain({name, std::to_string(set.inputs), format_metric(set.original),
                    fmt::format("{} of {}", set.killed, set.judged), format_score(set.k_score),
                    format_score(set.d_score_corrected)});
  }
  Table mutants({"Mutant", "before", "after", "effect before", "effect after"});
  const auto add = [&](const ConfirmedMutant& mutant) {
    mutants.add_plain({mutant.id, mutant.before.killed ? "killed" : "survived",
                       mutant.after.killed ? "killed" : "survived",
                       format_score(mutant.before.effect_size),
                       format_score(mutant.after.effect_size)});
  };
  add(confirmed.control);
  for (const ConfirmedMutant& mutant : confirmed.mutants) {
    if ((lists_targets && mutant.target) || mutant.before.killed != mutant.after.killed)
      add(mutant);
  }
  page.add(std::move(sets)).add(std::move(mutants));
}

void say_how_confirmed(const Confirmation& confirmed, std::string_view retrained, Document& page) {
  page.say(fmt::format(
      "The original, the control and {} were trained anew for these figures, so they can differ "
      "from the campaign's.",
      retrained));
  page.say(confirmed.control.after.killed
               ? "The new set kills the control (the original, retrained), as chance does once in "
                 "40 times. Distrust small effects, and try another --seed."
               : "The control (the original, retrained) survives, as it should.");
}

void say_file(const std::string& what, const std::optional<Path>& file, Document& page) {
  if (file) page.say(what + ": " + Text(file->string(), Style::code));
}

void add_new_inputs(const std::vector<AddedInput>& added, Document& page) {
  // Only the first texts are listed, so that the page stays short.
  constexpr std::size_t most_texts = 20;
  Gallery images;
  List texts;
  for (const auto& [row, label, mutant, text, preview] : added) {
    if (text && texts.items.size() < most_texts) {
      texts.items.push_back(Text(label, Style::strong) + " " + Text(mutant, Style::faint) +
                            ("\n" + *text));
    }
    if (!preview.png) continue;
    Gallery::Item& item = images.items.emplace_back(Gallery::Item{{}, label, mutant});
    if (preview.seed_png) item.pictures.push_back({*preview.seed_png, "The seed"});
    item.pictures.push_back({*preview.png, "The new input"});
  }
  if (images.items.empty() && texts.items.empty()) return;
  page.add_detail(Heading{"The first of the new inputs"});
  page.explain("Each has its label, and the mutant that it is for.");
  if (!images.items.empty()) page.add_detail(std::move(images));
  if (!texts.items.empty()) page.add_detail(std::move(texts));
}

}  // namespace

Document StrengtheningResult::document() const {
  Document page{"strengthening the tests", headline()};
  const bool is_pool = source == CandidateSource::pool;
  const std::optional<Confirmation> confirmed = confirmation();
  if (!noticed.empty()) {
    page.say(fmt::format(
        "Other measures of the set already notice {}. Those need an assertion and no new input; "
        "--all-survivors aims at them too.",
        join_words(noticed)));
  }
  if (!confirmed) {
    const char* next = is_pool ? "Try a larger pool." : "Try more --evaluations, or a --pool.";
    page.say(targets == 0 ? "There is nothing to add, so no set is saved." : next).add(Headline{});
    return page;
  }
  add_confirmation_tables(*this, *confirmed, true, page);
  page.say("A killable survivor is a mutant that the set missed and the training set kills.");
  say_how_confirmed(*confirmed, "those survivors", page);
  if (const std::size_t unhelped = targets_killed_before.value_or(0); unhelped > 0) {
    page.say(
        fmt::format("On the new instances the set kills {} of them without any help.", unhelped));
  }
  page.say(
      is_pool ? "The inputs are no fair sample, so report the model's quality on the set as it was."
              : "A generated input keeps its seed's label: look at them before you keep them. They "
                "are made to be hard, so report the model's quality without them.");
  if (keep_split_as) page.say(keep_split_as->sentence());
  page.add(Headline{});
  say_file("The new inputs", added_file, page);
  say_file("The set with them", set_file, page);
  add_new_inputs(added, page);
  return page;
}

Document ReductionResult::document() const {
  const auto kept = std::ranges::count_if(confirmation.mutants, [](const ConfirmedMutant& mutant) {
    return mutant.before.killed && mutant.after.killed;
  });
  Document page{
      "reducing the tests",
      fmt::format("{} of the {} of the set {} keep {} of its {}", confirmation.after.inputs,
                  count_of(confirmation.before.inputs, "input"), quote(set), kept,
                  count_of(confirmation.before.killed, "kill"))};
  add_confirmation_tables(*this, confirmation, false, page);
  say_how_confirmed(confirmation, "all mutants", page);
  page.say(
      "The part is for finding faults. It is no fair sample, so it does not measure the model's "
      "quality.");
  if (keep_split_as) page.say(keep_split_as->sentence());
  page.add(Headline{});
  say_file("The part", set_file, page);
  return page;
}

}  // namespace deepassay::strengthening
