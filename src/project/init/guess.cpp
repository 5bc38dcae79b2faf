// Chooses among the usual ways to prepare data by the model file's own score, and says what it
// chose.
#include <algorithm>
#include <functional>
#include <map>
#include <ranges>

#include "project/init/scorer.hpp"
#include "project/sets/label_check.hpp"
#include "stats/describe.hpp"

namespace deepassay::starter {
namespace {

/// Leaves out the ways with which a classifier makes clearly more mistakes than with some other.
void keep_most_accurate(std::vector<Preparation>& ways, PreparationScorer& scorer) {
  const Costs fewest = scorer.mistakes(std::ranges::min(
      ways, {}, [&](const Preparation& way) { return stats::mean(scorer.mistakes(way)); }));
  std::erase_if(
      ways, [&](const Preparation& way) { return is_clearly_lower(fewest, scorer.mistakes(way)); });
}

/// Returns the first way, unless another is clearly better. In that case it returns the commonest
/// way whose cost is within 3% of the lowest, so that noise does not favour a rare one.
Preparation choose(std::vector<Preparation> ways, bool classifies, PreparationScorer& scorer) {
  if (classifies) keep_most_accurate(ways, scorer);
  std::vector<Costs> costs;
  costs.reserve(ways.size());
  for (const Preparation& way : ways) costs.push_back(scorer.costs(way));
  const auto mean = [](const Costs& own) { return stats::mean(own); };
  const Costs& best = *std::ranges::min_element(costs, {}, mean);
  if (!is_clearly_lower(best, costs[0])) return ways[0];
  const auto is_as_good = [&](const Costs& own) { return mean(own) <= 1.03 * mean(best); };
  return ways[std::ranges::find_if(costs, is_as_good) - costs.begin()];
}

/// Gives every input the first one's scaling. While one input is far off its scale, scaling another
/// alone gains nothing, so the right scaling would not be found one input at a time.
Preparation with_all_inputs_alike(Preparation way, const PreparationScorer& scorer) {
  for (std::size_t input = 1; input < way.scalings.size(); ++input) {
    const std::vector<Names>& own = scorer.scalings[input];
    const auto same = std::ranges::find(own, scorer.scalings[0][way.scalings[0]]);
    if (same != own.end()) way.scalings[input] = same - own.begin();
  }
  return way;
}

/// Returns the preparations that differ from `start` in this input or in the labels. Both are
/// varied together, since a wrong choice for one can hide what the other gains.
std::vector<Preparation> ways_around(const Preparation& start, std::size_t input,
                                     bool has_given_classes, PreparationScorer& scorer) {
  std::vector<Preparation> ways;
  Preparation way = start;
  for (std::size_t reading = 0; reading < (input == 0 ? scorer.readings.ways.size() : 1);
       ++reading) {
    if (input == 0) way.reading = reading;
    for (std::size_t scaling = 0; scaling < scorer.scalings[input].size(); ++scaling) {
      way.scalings[input] = scaling;
      if (!has_given_classes) scorer.add_class_orders(way);
      ways.push_back(way);
      if (input == 0 && way.scalings.size() > 1) ways.push_back(with_all_inputs_alike(way, scorer));
    }
  }
  std::vector<Preparation> all{start};
  for (std::size_t labels = 0; labels < scorer.labels.size(); ++labels) {
    for (Preparation& each : ways) each.labels = labels;
    all.insert(all.end(), ways.begin(), ways.end());
  }
  return all;
}

class GuessExplanation {
 public:
  GuessExplanation(const Subject& subject, PreparationScorer& scorer, const Preparation& chosen,
                   Names& guesses)
      : subject_(subject), scorer_(scorer), chosen_(chosen), guesses_(guesses) {}

  /// The calibrated loss is what decides between classifiers, so it is shown too.
  std::string score() {
    const std::string rows = fmt::format("on {} {} rows", scorer_.rows(),
                                         subject_.has_training_set ? "training" : "test");
    if (subject_.task.is_multilabel)
      return fmt::format("{:.4g} wrong labels a row {}", scorer_.metric(chosen_), rows);
    if (subject_.task.is_segmentation())
      return fmt::format("an error (1 less a mask's mean IoU) of {:.4g} {}",
                         scorer_.metric(chosen_), rows);
    if (subject_.task.is_regression())
      return fmt::format("rmse {:.4g} {}", scorer_.metric(chosen_), rows);
    return fmt::format("accuracy {:.3g} and calibrated loss {:.3g} {}", scorer_.metric(chosen_),
                       stats::mean(scorer_.costs(chosen_)), rows);
  }

  /// `part` returns the field of a Preparation that holds its index into `names`.
  void add(const std::string& topic, const Names& names,
           const std::function<std::size_t&(Preparation&)>& part) {
    // A few alternatives show how clear the choice was, and keep the message short.
    constexpr std::size_t most_shown = 3;
    if (names.size() < 2) return;
    Preparation way = chosen_;
    const std::size_t own = part(way);
    std::multimap<double, std::string> others;
    const double own_cost = stats::mean(scorer_.costs(chosen_));
    bool is_best = true;
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (index == own) continue;
      part(way) = index;
      const double cost = stats::mean(scorer_.costs(way));
      const std::string loss =
          subject_.task.is_classification() ? fmt::format(" and {:.3g}", cost) : "";
      is_best = is_best && cost >= own_cost &&
                (loss.empty() || scorer_.metric(way) <= scorer_.metric(chosen_));
      // The commonest way is always shown, and then the best.
      const double rank = loss.empty() ? cost : 1 - scorer_.metric(way);
      others.emplace(index == 0 ? -1 : rank,
                     fmt::format("{} gives {:.{}g}{}", names[index], scorer_.metric(way),
                                 loss.empty() ? 4 : 3, loss));
    }
    std::string text =
        fmt::format("{} is guessed as {}, which gives {}", topic, names[own], score());
    for (const auto& [cost, other] : others | std::views::take(most_shown)) text += "; " + other;
    if (others.size() > most_shown)
      text += fmt::format("; {} no better",
                          count_of(others.size() - most_shown, "other is", "others are"));
    guesses_.push_back(is_best ? text : text + ". None is clearly better");
  }

 private:
  const Subject& subject_;
  PreparationScorer& scorer_;
  const Preparation& chosen_;
  Names& guesses_;
};

void explain(const Subject& subject, PreparationScorer& scorer, const Preparation& chosen,
             bool fits, Names& guesses) {
  GuessExplanation explanation(subject, scorer, chosen, guesses);
  Names names;
  for (const DataReading& reading : scorer.readings.ways) names.push_back(reading.name);
  explanation.add(scorer.readings.topic, names,
                  [](Preparation& way) -> auto& { return way.reading; });
  for (std::size_t input = 0; input < scorer.scalings.size(); ++input) {
    names.clear();
    for (const Names& steps : scorer.scalings[input])
      names.push_back(steps.empty() ? "no scaling" : "[" + join_words(steps, ", ") + "]");
    explanation.add("the scaling of " + quote(subject.graph.inputs[input].name), names,
                    [input](Preparation& way) -> auto& { return way.scalings[input]; });
  }
  names.clear();
  for (const LabelReading& reading : scorer.labels) names.push_back(reading.name);
  explanation.add(
      subject.task.is_classification() ? "the order of the classes" : "the scaling of the targets",
      names, [](Preparation& way) -> auto& { return way.labels; });
  if (fits) return;
  guesses.push_back(fmt::format(
      "with none of the usual preparations do the file's weights clearly beat a constant guess "
      "({}); if they should, correct 'data', 'preprocess' or 'classes'",
      explanation.score()));
}

void write_labels(const StarterRequest& request, const Project& project,
                  const PreparationScorer& scorer, std::size_t chosen, ProjectDraft& draft) {
  const LabelReading& reading = scorer.labels[chosen];
  if (!request.classes.empty()) return;
  if (reading.estimates) {
    draft.task = task_section(Task());
  } else if (!reading.steps.empty()) {
    draft.labels = fmt::format(
        "# A guess: the model was trained on scaled targets, so errors are in their unit.\n"
        "preprocess_targets: [{}]\n",
        join_words(reading.steps, ", "));
  } else if (chosen > 0 && project.subject.task.class_names.empty()) {
    draft.keys.push_back("categories: " + list_value({request.label.value_or("")}));
  } else if (chosen > 0 || is_class_order_in_doubt(project)) {
    draft.labels = fmt::format("{}\nclasses: {}\n", guessed_classes, list_value(reading.classes));
  }
}

}  // namespace

void guess_preparation(const StarterRequest& request, const Project& project, const Path& folder,
                       ProjectDraft& draft, Names& guesses) {
  PreparationScorer scorer(request, project, draft, folder);
  const Preparation usual{.scalings = std::vector<std::size_t>(scorer.scalings.size())};
  Preparation chosen = usual;
  for (std::size_t input = 0; input < scorer.scalings.size(); ++input)
    chosen = choose(ways_around(chosen, input, !request.classes.empty(), scorer),
                    project.subject.task.is_classification(), scorer);
  // The scores of a model that has learned nothing tell nothing about its data.
  const bool fits = scorer.beats_guessing(chosen);
  if (!fits) chosen = usual;
  explain(project.subject, scorer, chosen, fits, guesses);

  for (std::size_t input = 0; input < scorer.scalings.size(); ++input) {
    draft.preprocess[input].second = scorer.steps(chosen, input);
    if (scorer.scalings[input].size() < 2) continue;
    draft.preprocess_comment =
        "# A guess: of the usual scalings, none suits the file's weights clearly better.\n";
  }
  if (request.test_only && scorer.uses_statistics(chosen)) {
    guesses.emplace_back(
        "the numbers of that scaling come from the test set, so scores are only estimates; give "
        "--train, or put the training set's numbers in their place");
  }
  std::ranges::copy(scorer.readings.ways[chosen.reading].keys, std::back_inserter(draft.keys));
  write_labels(request, project, scorer, chosen.labels, draft);
  draft.data = data_section(request, draft.keys, folder);
}

}  // namespace deepassay::starter
