#include "data/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/registry.hpp"
#include "stats/describe.hpp"

namespace deepassay {
namespace {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

ClassCounts count_label(const MetricInput& in, std::size_t label) {
  ClassCounts counts;
  for (std::size_t i = label; i < in.targets.size(); i += in.task.outputs) {
    const double predicted = in.outcomes.classes[i];
    counts += {in.targets[i], predicted, in.targets[i] * predicted};
  }
  return counts;
}

/// Returns the counts of each class or label, over inputs or for a segmentation over pixels.
std::vector<ClassCounts> count_classes(const MetricInput& in) {
  std::vector<ClassCounts> counts(in.task.named_classes());
  if (in.task.is_segmentation()) {
    for (std::size_t row = 0; row < in.outcomes.losses.size(); ++row) {
      const std::vector<ClassCounts> own = in.outcomes.overlaps(row);
      for (std::size_t label = 0; label < own.size(); ++label) counts[label] += own[label];
    }
    return counts;
  }
  if (in.task.is_multilabel) {
    for (std::size_t label = 0; label < counts.size(); ++label)
      counts[label] = count_label(in, label);
    return counts;
  }
  for (std::size_t i = 0; i < in.targets.size(); ++i) {
    const auto label = static_cast<std::size_t>(in.targets[i]);
    ++counts[label].labelled;
    ++counts[in.outcomes.classes[i]].predicted;
    if (in.outcomes.classes[i] == label) ++counts[label].correct;
  }
  return counts;
}

/// Returns the counts of the class or label that the metric's parameter names.
ClassCounts chosen_counts(const MetricInput& in) {
  const auto label = static_cast<std::size_t>(in.parameter);
  return in.task.is_multilabel ? count_label(in, label) : count_classes(in).at(label);
}

ClassCounts pooled_counts(const MetricInput& in) {
  ClassCounts all;
  for (const ClassCounts& counts : count_classes(in)) all += counts;
  return all;
}

double accuracy(const MetricInput& in) {
  const ClassCounts all = pooled_counts(in);
  if (in.task.is_multilabel) {
    const double wrong = all.labelled + all.predicted - (2 * all.correct);
    return 1 - (wrong / static_cast<double>(in.targets.size()));
  }
  return all.labelled > 0 ? all.correct / all.labelled : undefined;
}

double exact_match(const MetricInput& in) {
  std::vector<double> right;
  for (std::size_t row = 0; row < in.outcomes.losses.size(); ++row) {
    const auto target = in.targets.subspan(row * in.task.outputs, in.task.outputs);
    right.push_back(in.outcomes.error(in.task, row, target) == 0 ? 1 : 0);
  }
  return stats::mean(right);
}

double balanced_accuracy(const MetricInput& in) {
  std::vector<double> recalls;
  for (const ClassCounts& counts : count_classes(in)) {
    if (counts.labelled > 0) recalls.push_back(counts.correct / counts.labelled);
  }
  return stats::mean(recalls);
}

using CountScore = double (ClassCounts::*)() const;

template <CountScore Score>
double mean_over_classes(const MetricInput& in) {
  std::vector<double> scores;
  for (const ClassCounts& counts : count_classes(in)) {
    if (counts.occurs()) scores.push_back((counts.*Score)());
  }
  return scores.empty() ? undefined : stats::mean(scores);
}

/// A class that the set lacks has no score, so that this never depends on what a model predicts.
template <CountScore Score>
double of_one_class(const MetricInput& in) {
  const ClassCounts counts = chosen_counts(in);
  return counts.labelled > 0 ? (counts.*Score)() : undefined;
}

double micro_f1(const MetricInput& in) {
  const ClassCounts all = pooled_counts(in);
  return all.labelled > 0 ? all.dice() : undefined;
}

double recall(const MetricInput& in) {
  const ClassCounts counts = chosen_counts(in);
  return counts.labelled > 0 ? counts.correct / counts.labelled : undefined;
}

/// Returns the precision at each distinct score, weighted by the recall that it adds.
double average_precision(const MetricInput& in, std::size_t label) {
  std::vector<std::pair<float, float>> ranked;
  for (std::size_t i = label; i < in.targets.size(); i += in.task.outputs)
    ranked.emplace_back(in.outcomes.outputs[i], in.targets[i]);
  std::ranges::sort(ranked, std::greater<>());
  double found = 0;
  double credited = 0;
  double sum = 0;
  for (std::size_t rank = 0; rank < ranked.size(); ++rank) {
    found += ranked[rank].second;
    if (rank + 1 < ranked.size() && ranked[rank + 1].first == ranked[rank].first) continue;
    sum += (found - credited) * found / static_cast<double>(rank + 1);
    credited = found;
  }
  return found > 0 ? sum / found : undefined;
}

/// Returns the mean of a score over the classes or labels from `first` on that have one.
double mean_where_defined(const MetricInput& in, std::size_t first,
                          double (*score_of)(const MetricInput&, std::size_t)) {
  std::vector<double> scores;
  for (std::size_t label = first; label < in.task.named_classes(); ++label) {
    const double score = score_of(in, label);
    if (!std::isnan(score)) scores.push_back(score);
  }
  return scores.empty() ? undefined : stats::mean(scores);
}

/// Returns how strongly each input's outputs favour one class. Of several logits only the
/// differences mean anything, so they are turned into log-probabilities first.
std::vector<double> class_scores(const MetricInput& in, std::size_t label) {
  const std::size_t width = in.task.outputs;
  const std::span<const float> outputs = in.outcomes.outputs;
  if (width == 1) return {outputs.begin(), outputs.end()};
  const bool are_logits = !in.task.is_multilabel &&
                          std::ranges::any_of(outputs, [](float x) { return x < 0 || x > 1; });
  std::vector<double> scores;
  for (std::size_t row = 0; row < in.outcomes.losses.size(); ++row) {
    const std::span<const float> output = outputs.subspan(row * width, width);
    double score = output[label];
    if (are_logits) {
      const double top = std::ranges::max(output);
      double sum = 0;
      for (const float logit : output) sum += std::exp(logit - top);
      score -= top + std::log(sum);
    }
    scores.push_back(score);
  }
  return scores;
}

/// Returns the Mann-Whitney statistic for one class against the rest.
double class_auc(const MetricInput& in, std::size_t label) {
  const std::vector<double> ranks = stats::average_ranks(class_scores(in, label));
  double positives = 0;
  double rank_sum = 0;
  for (std::size_t row = 0; row < ranks.size(); ++row) {
    const bool is_positive = in.task.is_multilabel
                                 ? in.targets[(row * in.task.outputs) + label] == 1
                                 : static_cast<std::size_t>(in.targets[row]) == label;
    if (!is_positive) continue;
    ++positives;
    rank_sum += ranks[row];
  }
  const double pairs = positives * (static_cast<double>(ranks.size()) - positives);
  return pairs > 0 ? (rank_sum - (positives * (positives + 1) / 2)) / pairs : undefined;
}

double auc(const MetricInput& in) {
  return mean_where_defined(in, in.task.classes == 2 ? 1 : 0, class_auc);
}

double loss(const MetricInput& in) {
  const std::vector<float>& losses = in.outcomes.losses;
  return std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(losses.size());
}

double error_at(const MetricInput& in, std::size_t index) {
  return std::abs(static_cast<double>(in.outcomes.outputs[index]) - in.targets[index]);
}

double mean_error_power(const MetricInput& in, int exponent) {
  double sum = 0;
  for (std::size_t i = 0; i < in.targets.size(); ++i) sum += std::pow(error_at(in, i), exponent);
  return sum / static_cast<double>(in.targets.size());
}

double step_error_power(const MetricInput& in, int exponent) {
  const std::size_t series = in.task.outputs / in.task.steps;
  std::vector<double> powers;
  for (std::size_t first = (static_cast<std::size_t>(in.parameter) - 1) * series;
       first < in.targets.size(); first += in.task.outputs) {
    for (std::size_t i = first; i < first + series; ++i)
      powers.push_back(std::pow(error_at(in, i), exponent));
  }
  return stats::mean(powers);
}

double r_squared(const MetricInput& in) {
  std::vector<double> scores;
  for (std::size_t output = 0; output < in.task.outputs; ++output) {
    std::vector<double> targets;
    std::vector<double> squared_errors;
    for (std::size_t i = output; i < in.targets.size(); i += in.task.outputs) {
      targets.push_back(in.targets[i]);
      squared_errors.push_back(error_at(in, i) * error_at(in, i));
    }
    const double deviation = stats::population_deviation(targets);
    if (deviation == 0) return undefined;
    scores.push_back(1 - (stats::mean(squared_errors) / (deviation * deviation)));
  }
  return stats::mean(scores);
}

double within_tolerance(const MetricInput& in) {
  std::vector<double> within(in.targets.size() / in.task.outputs, 1);
  for (std::size_t i = 0; i < in.targets.size(); ++i) {
    if (error_at(in, i) > in.parameter) within[i / in.task.outputs] = 0;
  }
  return stats::mean(within);
}

}  // namespace

bool MetricType::is_for(TaskKind kind) const {
  return tasks.empty() || std::ranges::count(tasks, kind) > 0;
}

const std::vector<MetricType>& metric_types() {
  using enum TaskKind;
  static const std::vector<MetricType> types{
      {"accuracy",
       "Fraction of inputs classified correctly; or of all labels, or of all pixels",
       {classification, multilabel, segmentation},
       accuracy},
      {"balanced_accuracy",
       "Mean recall over the classes in the set",
       {classification},
       balanced_accuracy},
      {"macro_f1",
       "Mean F1 over the classes or labels that are in the set or predicted",
       {classification, multilabel},
       mean_over_classes<&ClassCounts::dice>},
      {.name = "recall",
       .meaning = "Fraction of one class's inputs or pixels that are found",
       .tasks = {classification, multilabel, segmentation},
       .compute = recall,
       .parameter = "class",
       .requirement = "an input of that class"},
      {.name = "auc",
       .meaning = "Area under the ROC curve; with more than two classes, the mean of each against "
                  "the rest",
       .tasks = {classification, multilabel},
       .compute = auc,
       .needs_outputs = true,
       .requirement = "inputs of two classes"},
      {.name = "f1",
       .meaning = "F1 of one class or label",
       .tasks = {classification, multilabel},
       .compute = of_one_class<&ClassCounts::dice>,
       .parameter = "class",
       .requirement = "an input of that class"},
      {.name = "micro_f1",
       .meaning = "F1 of all labels counted together",
       .tasks = {multilabel},
       .compute = micro_f1,
       .requirement = "an input with a label"},
      {.name = "mean_average_precision",
       .meaning = "Average precision of each label in the set, averaged",
       .tasks = {multilabel},
       .compute =
           [](const MetricInput& in) { return mean_where_defined(in, 0, average_precision); },
       .needs_outputs = true,
       .requirement = "an input with a label"},
      {"exact_match", "Fraction of inputs whose every label is right", {multilabel}, exact_match},
      {.name = "mean_iou",
       .meaning = "Intersection over union of each class, over all pixels of the set, averaged "
                  "over the classes that are labelled or predicted",
       .tasks = {segmentation},
       .compute = mean_over_classes<&ClassCounts::iou>,
       .requirement = "a pixel that is not ignored"},
      {.name = "iou",
       .meaning = "Intersection over union of one class",
       .tasks = {segmentation},
       .compute = of_one_class<&ClassCounts::iou>,
       .parameter = "class",
       .requirement = "a pixel of that class"},
      {.name = "mean_dice",
       .meaning = "Dice coefficient of each class, averaged as in mean_iou",
       .tasks = {segmentation},
       .compute = mean_over_classes<&ClassCounts::dice>,
       .requirement = "a pixel that is not ignored"},
      {.name = "dice",
       .meaning = "Dice coefficient of one class",
       .tasks = {segmentation},
       .compute = of_one_class<&ClassCounts::dice>,
       .parameter = "class",
       .requirement = "a pixel of that class"},
      {.name = "loss",
       .meaning = "Mean of the original's training loss, without weight penalties",
       .compute = loss,
       .lower_is_better = true},
      {.name = "mae",
       .meaning = "Mean absolute error",
       .tasks = {regression, forecast},
       .compute = [](const MetricInput& in) { return mean_error_power(in, 1); },
       .lower_is_better = true},
      {.name = "rmse",
       .meaning = "Root of the mean squared error",
       .tasks = {regression, forecast},
       .compute = [](const MetricInput& in) { return std::sqrt(mean_error_power(in, 2)); },
       .lower_is_better = true},
      {.name = "r2",
       .meaning = "Coefficient of determination, averaged over the outputs",
       .tasks = {regression, forecast},
       .compute = r_squared,
       .requirement = "targets that vary"},
      {.name = "within_tolerance",
       .meaning = "Fraction of inputs whose every output is within the tolerance of its target",
       .tasks = {regression, forecast},
       .compute = within_tolerance,
       .parameter = "tolerance"},
      {.name = "step_mae",
       .meaning = "Mean absolute error at one step, counted from 1",
       .tasks = {forecast},
       .compute = [](const MetricInput& in) { return step_error_power(in, 1); },
       .lower_is_better = true,
       .parameter = "step"},
      {.name = "step_rmse",
       .meaning = "Root of the mean squared error at one step, counted from 1",
       .tasks = {forecast},
       .compute = [](const MetricInput& in) { return std::sqrt(step_error_power(in, 2)); },
       .lower_is_better = true,
       .parameter = "step"},
  };
  return types;
}

const MetricType& Metric::type() const {
  return own_type ? *own_type : get_named(metric_types(), name, "metric");
}

std::string Metric::label(const Task& task) const {
  if (type().parameter == "class") {
    return fmt::format("{} of {} {}", name, task.is_multilabel ? "label" : "class",
                       task.class_name(static_cast<std::size_t>(parameter)));
  }
  if (type().parameter == "step")
    return fmt::format("{} at step {}", name.substr(name.find('_') + 1), parameter);
  return type().parameter.empty() ? name : fmt::format("share within {}", parameter);
}

double Metric::of(const Task& task, std::span<const float> targets,
                  const Outcomes& outcomes) const {
  return outcomes.finite ? type().compute({task, targets, outcomes, parameter}) : undefined;
}

bool Metric::is_defined_on(const Task& task, std::span<const float> targets) const {
  if (type().requirement.empty()) return true;
  const std::size_t rows = targets.size() / task.target_width();
  const std::size_t width = task.target_width();
  // A segmentation's scores would not fit in memory for all rows at once.
  Outcomes zeros;
  for (std::size_t row = 0; row < rows; ++row)
    zeros.append(Outcomes::of(task, std::vector<float>(task.outputs), {0},
                              targets.subspan(row * width, width)));
  return !std::isnan(of(task, targets, zeros));
}

Metric usual_metric(const Task& task) {
  if (task.is_regression()) return {"rmse"};
  if (task.is_segmentation()) return {"mean_iou"};
  return {task.is_multilabel ? "macro_f1" : "accuracy"};
}

std::vector<Metric> partial_metrics(const Task& task) {
  std::vector<Metric> parts;
  for (std::size_t step = 1; step <= task.steps; ++step)
    parts.push_back({"step_rmse", static_cast<double>(step)});
  for (std::size_t label = 0; label < task.named_classes() && !task.is_classification(); ++label)
    parts.push_back({task.is_multilabel ? "f1" : "iou", static_cast<double>(label)});
  return parts;
}

}  // namespace deepassay
