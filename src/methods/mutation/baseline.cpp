#include "methods/mutation/baseline.hpp"

#include <algorithm>
#include <cmath>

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

std::vector<Guess> class_guesses(const Subject& subject, const Dataset& set) {
  // Of all constant classes, the one most frequent in the set scores best.
  const std::vector<double> on_set = class_fractions(set, subject.task.classes);
  std::vector<double> certain(subject.task.classes);
  certain[std::ranges::max_element(on_set) - on_set.begin()] = 1;
  return {as_output(certain, subject),
          as_output(class_fractions(*subject.train(), subject.task.classes), subject)};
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

}  // namespace

Metric baseline_metric(const Subject& subject) {
  return subject.metric.name == "recall" ? Metric{"balanced_accuracy"} : subject.metric;
}

Outcomes best_constant_outcomes(const Subject& subject, const Metric& metric, std::size_t set) {
  const DataView rows = DataView::of(subject.sets[set].data);
  const Task& task = subject.task;
  Outcomes best;
  double best_score = std::nan("");
  for (const Guess& guess :
       task.is_classification() ? class_guesses(subject, *rows.data) : number_guesses(subject)) {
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
