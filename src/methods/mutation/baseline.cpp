#include "methods/mutation/baseline.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/engine.hpp"
#include "stats/describe.hpp"

namespace deepassay::mutation {
namespace {

using Guess = std::vector<float>;

std::vector<double> class_fractions(const Dataset& data, std::size_t classes) {
  std::vector<double> fractions(classes);
  for (const float label : data.targets()) {
    fractions[static_cast<std::size_t>(label)] += 1 / static_cast<double>(data.rows());
  }
  return fractions;
}

/// Returns the model output that gives these class probabilities.
Guess as_output(const std::vector<double>& probabilities, const Subject& subject) {
  const Loss& loss = subject.recipe.loss;
  const bool logits = loss.from_logits || loss.name == "negative_log_likelihood";
  const auto log_of = [](double probability) { return std::log(std::max(probability, 1e-7)); };
  if (subject.task.outputs == 1) {
    const double signed_probability =
        subject.task.threshold == 0 ? probabilities[1] - probabilities[0] : probabilities[1];
    return {static_cast<float>(logits ? log_of(probabilities[1]) - log_of(probabilities[0])
                                      : signed_probability)};
  }
  Guess output;
  for (const double probability : probabilities) {
    output.push_back(static_cast<float>(logits ? log_of(probability) : probability));
  }
  return output;
}

std::vector<Guess> class_guesses(const Subject& subject, const Metric& metric, const Dataset& set) {
  // Of all constant classes, the one most frequent in the set scores best, unless the metric is
  // about another.
  const std::vector<double> on_set = class_fractions(set, subject.task.classes);
  std::vector<double> certain(subject.task.classes);
  const auto commonest =
      static_cast<std::size_t>(std::ranges::max_element(on_set) - on_set.begin());
  const bool names_class = !metric.own_type && metric.name == "f1";
  certain[names_class ? static_cast<std::size_t>(metric.parameter) : commonest] = 1;
  return {as_output(certain, subject),
          as_output(class_fractions(*subject.train(), subject.task.classes), subject)};
}

/// Returns the single score that gives a label, or a pixel's class 1, this probability.
float as_score(double probability, const Task& task) {
  if (task.threshold != 0) return static_cast<float>(probability);
  const double clipped = std::clamp(probability, 1e-7, 1 - 1e-7);
  return static_cast<float>(std::log(clipped / (1 - clipped)));
}

/// Guessing every label is best for F1, and guessing by the frequencies for accuracy and the loss.
std::vector<Guess> label_guesses(const Subject& subject) {
  const Task& task = subject.task;
  const Dataset& train = *subject.train();
  std::vector<double> frequencies(task.outputs);
  for (std::size_t i = 0; i < train.targets().size(); ++i)
    frequencies[i % task.outputs] += train.targets()[i] / static_cast<double>(train.rows());
  Guess usual;
  for (const double frequency : frequencies) usual.push_back(as_score(frequency, task));
  return {usual, Guess(task.outputs, as_score(1, task))};
}

/// Returns the output that gives every pixel these probabilities of the classes.
Guess uniform_mask(const std::vector<double>& probabilities, const Task& task) {
  if (task.channels() == 1) {
    Guess everywhere(task.outputs, as_score(probabilities[1], task));
    return everywhere;
  }
  Guess output(task.outputs);
  for (std::size_t label = 0; label < probabilities.size(); ++label) {
    const double probability = probabilities[label];
    const auto score = static_cast<float>(
        task.threshold == 0 ? std::log(std::max(probability, 1e-7)) : probability);
    for (std::size_t pixel = 0, pixels = task.masks.pixels(); pixel < pixels; ++pixel)
      output[task.score_index(pixel, label)] = score;
  }
  return output;
}

/// One guess follows the areas of the classes. The other is the class that the metric is about.
std::vector<Guess> mask_guesses(const Subject& subject, const Metric& metric) {
  const Task& task = subject.task;
  const std::vector<std::size_t> areas = class_areas(task.masks, subject.train()->targets());
  const auto total =
      static_cast<double>(std::max<std::size_t>(1, std::reduce(areas.begin(), areas.end())));
  std::vector<double> fractions;
  fractions.reserve(areas.size());
  for (const std::size_t area : areas) fractions.push_back(static_cast<double>(area) / total);
  std::vector<Guess> guesses{uniform_mask(fractions, task)};
  if (metric.type().parameter != "class") return guesses;
  std::vector<double> certain(areas.size());
  certain[static_cast<std::size_t>(metric.parameter)] = 1;
  guesses.push_back(uniform_mask(certain, task));
  return guesses;
}

std::vector<Guess> number_guesses(const Subject& subject) {
  const std::vector<float>& targets = subject.train()->targets();
  Guess mean;
  Guess median;
  for (std::size_t output = 0; output < subject.task.outputs; ++output) {
    std::vector<double> values;
    for (std::size_t i = output; i < targets.size(); i += subject.task.outputs)
      values.push_back(targets[i]);
    mean.push_back(static_cast<float>(stats::mean(values)));
    median.push_back(static_cast<float>(stats::quantile(values, 0.5)));
  }
  if (subject.recipe.loss.from_logits) {
    for (float& fraction : mean) fraction = std::log(fraction / (1 - fraction));
  }
  return {mean, median};
}

std::vector<Guess> constant_guesses(const Subject& subject, const Metric& metric,
                                    const Dataset& set) {
  if (subject.task.is_classification()) return class_guesses(subject, metric, set);
  if (subject.task.is_multilabel) return label_guesses(subject);
  return subject.task.is_segmentation() ? mask_guesses(subject, metric) : number_guesses(subject);
}

}  // namespace

Metric baseline_metric(const Subject& subject) {
  if (subject.metric.own_type || subject.metric.name != "recall") return subject.metric;
  return subject.task.is_classification() ? Metric{"balanced_accuracy"}
                                          : usual_metric(subject.task);
}

Outcomes best_constant_outcomes(const Subject& subject, const Metric& metric, std::size_t set) {
  const DataView rows = DataView::of(subject.sets[set].data);
  const Task& task = subject.task;
  Outcomes best;
  double best_score = std::nan("");
  for (const Guess& guess : constant_guesses(subject, metric, *rows.data)) {
    Outcomes outcomes = engine::evaluate_constant(guess, task, subject.recipe.loss, rows);
    const double score =
        metric.of(task, rows.targets, outcomes) * (metric.type().lower_is_better ? -1 : 1);
    if (!std::isnan(best_score) && !(score > best_score)) continue;
    best = std::move(outcomes);
    best_score = score;
  }
  return best;
}

double best_constant_score(const Subject& subject, const Metric& metric) {
  return metric.of(subject.task, subject.test()->targets(),
                   best_constant_outcomes(subject, metric, Subject::test_index));
}

}  // namespace deepassay::mutation
