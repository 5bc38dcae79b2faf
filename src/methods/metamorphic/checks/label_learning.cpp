#include "methods/metamorphic/checks/label_learning.hpp"

#include <algorithm>
#include <cmath>

#include "methods/metamorphic/checks/preconditions.hpp"
#include "stats/describe.hpp"
#include "stats/distributions.hpp"

namespace deepassay::metamorphic {
namespace {

/// The counts of one class against the rest, over the labels or the pixels of some inputs.
struct AgainstRest {
  ClassCounts own;
  double others = 0;

  double false_alarms() const { return own.predicted - own.correct; }
};

std::vector<AgainstRest> counts_of_input(const Task& task, const Observation& seen,
                                         std::size_t row) {
  std::vector<AgainstRest> all;
  for (std::size_t i = row * task.outputs; task.is_multilabel && i < (row + 1) * task.outputs;
       ++i) {
    const double labelled = seen.targets[i];
    const double predicted = seen.test.classes[i];
    all.push_back({{labelled, predicted, labelled * predicted}, 1 - labelled});
  }
  if (task.is_multilabel) return all;
  const std::vector<ClassCounts> classes = seen.test.overlaps(row);
  ClassCounts total;
  for (const ClassCounts& counts : classes) total += counts;
  for (const ClassCounts& counts : classes)
    all.push_back({counts, total.labelled - counts.labelled});
  return all;
}

/// Returns the cross-entropy on one input of always answering with the frequencies in `totals`.
double loss_of_guess(const Task& task, const std::vector<AgainstRest>& input,
                     const std::vector<AgainstRest>& totals) {
  double sum = 0;
  double count = 0;
  for (std::size_t label = 0; label < input.size(); ++label) {
    const double frequency =
        totals[label].own.labelled / (totals[label].own.labelled + totals[label].others);
    const double yes = input[label].own.labelled;
    const double no = task.is_multilabel ? input[label].others : 0;
    if (yes > 0) sum -= yes * std::log(frequency);
    if (no > 0) sum -= no * std::log1p(-frequency);
    count += yes + no;
  }
  return sum / std::max(count, 1.0);
}

double margin_of_mean(const std::vector<double>& values, double level) {
  const auto count = static_cast<double>(values.size());
  return stats::student_critical(2 * level, count - 1) *
         std::sqrt(stats::sample_variance(values) / count);
}

}  // namespace

CheckAnswer judge_labelling(const Subject& subject, const Observation& seen, double level) {
  // An untrained network is often a little above chance.
  constexpr double chance = 0.5;
  constexpr double floor = 0.575;
  const Task& task = subject.task;
  const std::size_t rows = seen.test.losses.size();
  std::vector<AgainstRest> totals(task.named_classes());
  for (std::size_t row = 0; row < rows; ++row) {
    const std::vector<AgainstRest> input = counts_of_input(task, seen, row);
    for (std::size_t label = 0; label < totals.size(); ++label) {
      totals[label].own += input[label].own;
      totals[label].others += input[label].others;
    }
  }
  std::vector<std::size_t> judged;
  std::vector<double> accuracies;
  for (std::size_t label = 0; label < totals.size(); ++label) {
    const AgainstRest& total = totals[label];
    if (total.own.labelled == 0 || total.others == 0) continue;
    judged.push_back(label);
    accuracies.push_back(
        (1 + (total.own.correct / total.own.labelled) - (total.false_alarms() / total.others)) / 2);
  }
  if (judged.empty() || rows < 2) throw Undecided("its test targets are all the same");

  // The labels and pixels of one input are not independent, so the margin comes from how much each
  // input moves the two rates of each class.
  std::vector<double> influences(rows);
  std::vector<double> gains(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const std::vector<AgainstRest> input = counts_of_input(task, seen, row);
    for (const std::size_t label : judged) {
      const auto& [own, others] = input[label];
      const AgainstRest& total = totals[label];
      const double found = own.correct - (own.labelled * total.own.correct / total.own.labelled);
      const double alarms =
          input[label].false_alarms() - (others * total.false_alarms() / total.others);
      influences[row] += ((found / total.own.labelled) - (alarms / total.others)) *
                         static_cast<double>(rows) / static_cast<double>(2 * judged.size());
    }
    gains[row] = (0.95 * loss_of_guess(task, input, totals)) - seen.test.losses[row];
  }
  const double accuracy = stats::mean(accuracies);
  const double margin = margin_of_mean(influences, level);
  const CheckEvidence evidence{.balanced_accuracy = accuracy, .chance = chance};
  const std::string text = fmt::format(
      "Its balanced accuracy for each {} against the rest is {:.3f} on average; a guess has "
      "{:.3f}.",
      task.is_multilabel ? "label" : "class of pixels", accuracy, chance);
  // Most of many rare labels may never be predicted, so one that is learned is enough.
  if (accuracy - margin > chance && std::ranges::max(accuracies) >= floor)
    return CheckAnswer::of(true, text, evidence);
  const Loss& loss = subject.recipe.loss;
  const bool has_entropy = loss.is_crossentropy() || loss.name == "negative_log_likelihood";
  if (has_entropy && !seen.is_coarse && stats::mean(gains) > margin_of_mean(gains, level))
    return CheckAnswer::of(true, text + " Its loss is lower than a guess's.", evidence);
  if (task.is_multilabel && Metric{"auc"}.of(task, seen.targets, seen.test) >= 0.7)
    return {CheckVerdict::inconclusive, text + " But its scores rank the inputs better than that.",
            evidence};
  if (accuracy + margin < floor) return CheckAnswer::of(false, text, evidence);
  return {CheckVerdict::inconclusive, text + " The test set is too small to tell them apart.",
          evidence};
}

}  // namespace deepassay::metamorphic
