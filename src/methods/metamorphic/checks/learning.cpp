// These checks test whether the trained model does better than a guess.
#include <algorithm>
#include <cmath>

#include "methods/metamorphic/checks/label_learning.hpp"
#include "methods/metamorphic/checks/preconditions.hpp"
#include "stats/describe.hpp"
#include "stats/distributions.hpp"

namespace deepassay::metamorphic {
namespace {

/// The true value lies within the margin of this estimate.
struct ValueWithMargin {
  double value;
  double margin;

  bool is_surely_above(double bound) const { return value - margin > bound; }
  bool is_surely_below(double bound) const { return value + margin < bound; }
};

ValueWithMargin mean_of(const std::vector<double>& values, double level) {
  const auto count = static_cast<double>(values.size());
  return {stats::mean(values), stats::student_critical(2 * level, count - 1) *
                                   std::sqrt(stats::sample_variance(values) / count)};
}

struct ClassHits {
  double rows = 0;
  double right = 0;
};

CheckAnswer judge_classifier(const Observation& seen, double level) {
  std::map<float, ClassHits> classes;
  for (std::size_t row = 0; row < seen.targets.size(); ++row) {
    ClassHits& counts = classes[seen.targets[row]];
    counts.rows += 1;
    counts.right += static_cast<float>(seen.test.classes[row]) == seen.targets[row] ? 1 : 0;
  }
  if (classes.size() < 2) throw Undecided("its test set has only one class");
  const double chance = 1 / static_cast<double>(classes.size());
  double accuracy = 0;
  double variance = 0;
  for (const auto& [label, counts] : classes) {
    // Without smoothing, the recall of a class that is never right would seem to have no variance.
    const double recall = (counts.right + 1) / (counts.rows + 2);
    accuracy += chance * counts.right / counts.rows;
    variance += chance * chance * recall * (1 - recall) / counts.rows;
  }
  const ValueWithMargin balanced{accuracy, stats::normal_critical(2 * level) * std::sqrt(variance)};
  // An untrained network is often a little above chance.
  const double floor = chance + std::min(chance, 0.15 * (1 - chance));
  const CheckEvidence evidence{.balanced_accuracy = accuracy, .chance = chance};
  const std::string seen_text = fmt::format(
      "Its accuracy, averaged over the classes, is {:.3f}; a guess has {:.3f}.", accuracy, chance);
  if (accuracy >= floor && balanced.is_surely_above(chance))
    return CheckAnswer::of(true, seen_text, evidence);
  // A model can know much about a rare class and still never predict it. So it also passes if its
  // loss is surely 5% under that of guessing by the frequencies of the classes.
  std::vector<double> gains;
  gains.reserve(seen.targets.size());
  for (std::size_t row = 0; row < seen.targets.size(); ++row)
    gains.push_back((-0.95 * std::log(classes[seen.targets[row]].rows /
                                      static_cast<double>(seen.targets.size()))) -
                    seen.test.losses[row]);
  if (!seen.is_coarse && mean_of(gains, level).is_surely_above(0))
    return CheckAnswer::of(true, seen_text + " Its loss is lower than a guess's.", evidence);
  if (balanced.is_surely_below(floor)) return CheckAnswer::of(false, seen_text, evidence);
  return {CheckVerdict::inconclusive, seen_text + " The test set is too small to tell them apart.",
          evidence};
}

/// Targets from 0 to 1 may be multiple or soft labels, and the outputs may then be logits. Returns
/// the outputs as they are, after a sigmoid or after a softmax, whichever fits the targets best.
std::vector<double> best_reading(const Observation& seen, std::size_t width) {
  std::vector<double> plain(seen.test.outputs.begin(), seen.test.outputs.end());
  if (std::ranges::any_of(seen.targets, [](float target) { return target < 0 || target > 1; }))
    return plain;
  std::vector<double> sigmoids = plain;
  for (double& value : sigmoids) value = 1 / (1 + std::exp(-value));
  std::vector<double> softmaxes = plain;
  for (std::size_t first = 0; first < plain.size(); first += width) {
    const std::span<double> row = std::span(softmaxes).subspan(first, width);
    const double top = std::ranges::max(row);
    double sum = 0;
    for (double& value : row) sum += value = std::exp(value - top);
    for (double& value : row) value /= sum;
  }
  return std::ranges::min({plain, sigmoids, softmaxes}, {}, [&](const std::vector<double>& read) {
    double error = 0;
    for (std::size_t i = 0; i < read.size(); ++i) error += std::pow(seen.targets[i] - read[i], 2);
    return error;
  });
}

CheckAnswer judge_regression(const Observation& seen, std::size_t width, double level) {
  const std::vector<double> outputs = best_reading(seen, width);
  // A model must explain a little of the variance, so that one that only learns the mean fails.
  constexpr double least_explained = 0.02;
  const std::size_t rows = seen.targets.size() / width;
  std::vector<double> means(width);
  for (std::size_t i = 0; i < seen.targets.size(); ++i)
    means[i % width] += seen.targets[i] / static_cast<double>(rows);
  std::vector<double> errors(rows);
  std::vector<double> gains(rows);
  double constant = 0;
  for (std::size_t i = 0; i < seen.targets.size(); ++i) {
    const double spread = std::pow(seen.targets[i] - means[i % width], 2);
    const double error = std::pow(seen.targets[i] - outputs[i], 2);
    constant += spread / static_cast<double>(rows);
    errors[i / width] += error;
    gains[i / width] += ((1 - least_explained) * spread) - error;
  }
  if (constant == 0 || rows < 2) throw Undecided("its test targets are all the same");
  const ValueWithMargin gain = mean_of(gains, level);
  const double ratio = stats::mean(errors) / constant;
  CheckAnswer answer = CheckAnswer::of(
      gain.value > 0,
      fmt::format("Its squared error is {:.3g} times that of always guessing the mean.", ratio),
      {.error_ratio = ratio});
  if (!gain.is_surely_above(0) && !gain.is_surely_below(0)) {
    answer.verdict = CheckVerdict::inconclusive;
    answer.reason += " The test set is too small to tell them apart.";
  }
  return answer;
}

Trial judged_trial(const CheckContext& context) {
  return context.subject.has_training_set ? Trial() : context.data.model_trial();
}

CheckAnswer judge_run(const CheckContext& context, const Observation& seen) {
  const Task& task = context.subject.task;
  if (seen.divergence || !seen.test.finite) {
    return CheckAnswer::of(false,
                           fmt::format("Training diverged: {}.",
                                       seen.divergence.value_or("the outputs are not finite")));
  }
  if (task.is_classification()) return judge_classifier(seen, context.level);
  if (task.is_regression()) return judge_regression(seen, task.outputs, context.level);
  return judge_labelling(context.subject, seen, context.level);
}

/// A small network can stay on a plateau with one seed and learn with the next, which is no fault
/// of the program. With four more seeds, one that learns half of the time is failed once in 32.
void confirm_with_other_seeds(const CheckContext& context, CheckAnswer& answer) {
  constexpr std::size_t other_seeds = 4;
  for (std::size_t seed = 1; seed <= other_seeds; ++seed) {
    const CheckAnswer other = judge_run(context, context.trials.observe({.seed = seed}));
    if (other.verdict != CheckVerdict::pass) continue;
    answer.verdict = CheckVerdict::inconclusive;
    answer.reason += " With another seed it does learn, so the training is unreliable.";
    return;
  }
}

CheckAnswer check_learning(const CheckContext& context) {
  const Observation& seen = context.trials.observe(judged_trial(context));
  CheckAnswer answer = judge_run(context, seen);
  const bool may_be_seed = context.subject.has_training_set && context.trainer.has_steps;
  if (answer.verdict == CheckVerdict::fail && may_be_seed && !seen.divergence)
    confirm_with_other_seeds(context, answer);
  answer.evidence.runs =
      curves_of_runs({.runs = {{"unchanged", "0", seen.held_out_loss, seen.training_loss}}});
  return answer;
}

}  // namespace

std::vector<Check> learning_checks() {
  return {{.claim = {"learns", CheckKind::behaviour,
                     "The trained model is clearly better than a guess.",
                     "A rate near 0 or far too high, labels that do not belong to their inputs, an "
                     "optimiser that never steps, test data prepared unlike the training data."},
           .trials = [](const CheckContext& context) { return std::vector{judged_trial(context)}; },
           .run = check_learning,
           .is_statistical = true}};
}

}  // namespace deepassay::metamorphic
