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

struct ClassCounts {
  double labelled = 0;
  double predicted = 0;
  double correct = 0;
};

std::vector<ClassCounts> count_classes(const MetricInput& in) {
  std::vector<ClassCounts> counts(in.task.classes);
  for (std::size_t row = 0; row < in.targets.size(); ++row) {
    const auto label = static_cast<std::size_t>(in.targets[row]);
    ++counts[label].labelled;
    ++counts[in.outcomes.classes[row]].predicted;
    if (in.outcomes.classes[row] == label) ++counts[label].correct;
  }
  return counts;
}

double accuracy(const MetricInput& in) {
  double correct = 0;
  for (const ClassCounts& counts : count_classes(in)) correct += counts.correct;
  return correct / static_cast<double>(in.targets.size());
}

double balanced_accuracy(const MetricInput& in) {
  std::vector<double> recalls;
  for (const ClassCounts& counts : count_classes(in)) {
    if (counts.labelled > 0) recalls.push_back(counts.correct / counts.labelled);
  }
  return stats::mean(recalls);
}

double macro_f1(const MetricInput& in) {
  std::vector<double> scores;
  for (const ClassCounts& counts : count_classes(in)) {
    const double mentions = counts.labelled + counts.predicted;
    if (mentions > 0) scores.push_back(2 * counts.correct / mentions);
  }
  return stats::mean(scores);
}

double recall(const MetricInput& in) {
  const ClassCounts counts = count_classes(in).at(static_cast<std::size_t>(in.parameter));
  return counts.labelled > 0 ? counts.correct / counts.labelled : undefined;
}

/// Returns how strongly each input's outputs favour one class. Of several logits only the
/// differences mean anything, so they are turned into log-probabilities first.
std::vector<double> class_scores(const MetricInput& in, std::size_t label) {
  const std::size_t width = in.task.outputs;
  const std::span<const float> outputs = in.outcomes.outputs;
  if (width == 1) return {outputs.begin(), outputs.end()};
  const bool are_logits = std::ranges::any_of(outputs, [](float x) { return x < 0 || x > 1; });
  std::vector<double> scores;
  for (std::size_t row = 0; row < in.targets.size(); ++row) {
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
    if (static_cast<std::size_t>(in.targets[row]) != label) continue;
    ++positives;
    rank_sum += ranks[row];
  }
  const double pairs = positives * (static_cast<double>(ranks.size()) - positives);
  return pairs > 0 ? (rank_sum - (positives * (positives + 1) / 2)) / pairs : undefined;
}

double auc(const MetricInput& in) {
  std::vector<double> areas;
  for (std::size_t label = in.task.classes == 2 ? 1 : 0; label < in.task.classes; ++label) {
    const double area = class_auc(in, label);
    if (!std::isnan(area)) areas.push_back(area);
  }
  return areas.empty() ? undefined : stats::mean(areas);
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

const std::vector<MetricType>& metric_types() {
  using enum MetricType::Use;
  static const std::vector<MetricType> types{
      {"accuracy", "Fraction of inputs classified correctly", classification, accuracy},
      {"balanced_accuracy", "Mean recall over the classes in the set", classification,
       balanced_accuracy},
      {"macro_f1", "Mean F1 over the classes that are labelled or predicted", classification,
       macro_f1},
      {.name = "recall",
       .meaning = "Fraction of one class's inputs classified correctly",
       .use = classification,
       .compute = recall,
       .parameter = "class",
       .requirement = "an input of that class"},
      {.name = "auc",
       .meaning = "Area under the ROC curve; with more than two classes, the mean of each against "
                  "the rest",
       .use = classification,
       .compute = auc,
       .needs_outputs = true,
       .requirement = "inputs of two classes"},
      {.name = "loss",
       .meaning = "Mean of the original's training loss, without weight penalties",
       .compute = loss,
       .lower_is_better = true},
      {.name = "mae",
       .meaning = "Mean absolute error",
       .use = regression,
       .compute = [](const MetricInput& in) { return mean_error_power(in, 1); },
       .lower_is_better = true},
      {.name = "rmse",
       .meaning = "Root of the mean squared error",
       .use = regression,
       .compute = [](const MetricInput& in) { return std::sqrt(mean_error_power(in, 2)); },
       .lower_is_better = true},
      {.name = "r2",
       .meaning = "Coefficient of determination, averaged over the outputs",
       .use = regression,
       .compute = r_squared,
       .requirement = "targets that vary"},
      {.name = "within_tolerance",
       .meaning = "Fraction of inputs whose every output is within the tolerance of its target",
       .use = regression,
       .compute = within_tolerance,
       .parameter = "tolerance"},
  };
  return types;
}

const MetricType& Metric::type() const {
  return own_type ? *own_type : get_named(metric_types(), name, "metric");
}

std::string Metric::label(const Task& task) const {
  if (type().parameter == "class") {
    return fmt::format("{} of class {}", name,
                       task.class_name(static_cast<std::size_t>(parameter)));
  }
  return type().parameter.empty() ? name : fmt::format("share within {}", parameter);
}

double Metric::of(const Task& task, std::span<const float> targets,
                  const Outcomes& outcomes) const {
  return outcomes.finite ? type().compute({task, targets, outcomes, parameter}) : undefined;
}

bool Metric::is_defined_on(const Task& task, std::span<const float> targets) const {
  if (type().requirement.empty()) return true;
  const std::size_t rows = targets.size() / task.target_width();
  const Outcomes zeros =
      Outcomes::of(task, std::vector<float>(rows * task.outputs), std::vector<float>(rows));
  return !std::isnan(of(task, targets, zeros));
}

}  // namespace deepassay
