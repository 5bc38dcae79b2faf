#include "methods/assertions/measures.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "engine/engine.hpp"
#include "stats/describe.hpp"

namespace deepassay::assertions {
namespace {

using Values = std::vector<double>;

// Most faults show first in the overall measures, so those get most of the false alarms. A fault of
// one class moves that class so far that a small share suffices.
constexpr double metric_share = 0.15;
constexpr double loss_share = 0.35;
constexpr double parts_share = 0.2;
constexpr double small_share = 0.05;

/// Divides the rows into classes or ranges, none of which is empty.
struct RowGroups {
  Names names;
  std::vector<std::size_t> of_row;
  Values sizes;

  template <class Value>
  Values means(const Value& value_of_row) const {
    Values sums(sizes.size());
    for (std::size_t row = 0; row < of_row.size(); ++row) sums[of_row[row]] += value_of_row(row);
    std::ranges::transform(sums, sizes, sums.begin(), std::divides());
    return sums;
  }

  Names named(std::string_view before, std::string_view after) const {
    Names all;
    for (const std::string& name : names) all.push_back(fmt::format("{}{}{}", before, name, after));
    return all;
  }
};

RowGroups classes_in(const Exam& exam) {
  const std::set<float> present(exam.targets.begin(), exam.targets.end());
  const std::vector<float> sorted(present.begin(), present.end());
  RowGroups groups{.sizes = Values(sorted.size())};
  for (const float label : sorted)
    groups.names.push_back(exam.task.class_name(static_cast<std::size_t>(label)));
  for (const float label : exam.targets) {
    groups.of_row.push_back(std::ranges::lower_bound(sorted, label) - sorted.begin());
    ++groups.sizes[groups.of_row.back()];
  }
  return groups;
}

/// Takes as few digits as tell the ranges apart.
Names range_names(const Values& lowest, const Values& highest) {
  for (int digits = 3;; ++digits) {
    Names names;
    for (std::size_t i = 0; i < lowest.size(); ++i) {
      const std::string low = fmt::format("{:.{}g}", lowest[i], digits);
      const std::string high = fmt::format("{:.{}g}", highest[i], digits);
      names.push_back(low == high ? "of " + low : fmt::format("from {} to {}", low, high));
    }
    if (std::ranges::adjacent_find(names) == names.end()) return names;
  }
}

/// Gives fifths of the rows by their mean target. Equal targets stay together.
RowGroups ranges_in(const Exam& exam) {
  constexpr std::size_t most_ranges = 5;
  const std::size_t width = exam.task.outputs;
  Values means(exam.rows());
  for (std::size_t i = 0; i < exam.targets.size(); ++i)
    means[i / width] += exam.targets[i] / static_cast<double>(width);
  Values sorted = means;
  std::ranges::sort(sorted);
  Values highest;
  for (std::size_t part = 1; part <= most_ranges; ++part)
    highest.push_back(sorted[((part * sorted.size()) - 1) / most_ranges]);
  highest.erase(std::ranges::unique(highest).begin(), highest.end());
  Values lowest = highest;
  RowGroups groups{.sizes = Values(highest.size())};
  for (const double mean : means) {
    const std::size_t range = std::ranges::lower_bound(highest, mean) - highest.begin();
    groups.of_row.push_back(range);
    ++groups.sizes[range];
    lowest[range] = std::min(lowest[range], mean);
  }
  groups.names = range_names(lowest, highest);
  return groups;
}

/// Returns about how much one more wrong input can change a score.
double step_of(const Exam& exam, const Metric& metric) {
  const Task& task = exam.task;
  const bool is_of_class = metric.type().parameter == "class";
  if (task.is_segmentation() || (metric.name == "accuracy" && task.is_multilabel))
    return 1 / static_cast<double>(exam.targets.size());
  if (!is_of_class && metric.name != "balanced_accuracy" && metric.name != "macro_f1")
    return 1 / static_cast<double>(exam.rows());
  const auto size_of_class = [&](std::size_t label) {
    double size = 0;
    for (std::size_t row = 0; row < exam.rows(); ++row) {
      size += task.is_multilabel
                  ? exam.targets[(row * task.outputs) + label]
                  : static_cast<float>(exam.targets[row] == static_cast<float>(label));
    }
    return size;
  };
  if (is_of_class)
    return 1 / std::max(size_of_class(static_cast<std::size_t>(metric.parameter)), 1.0);
  double largest = 0;
  for (std::size_t label = 0; label < task.named_classes(); ++label) {
    if (const double size = size_of_class(label); size > 0) largest = std::max(largest, 1 / size);
  }
  return largest / static_cast<double>(task.named_classes());
}

Family of_metrics(const Exam& exam, std::string name, const std::vector<Metric>& metrics,
                  double share) {
  const bool is_error = metrics[0].type().lower_is_better;
  Family family{
      std::move(name), share,
      [&exam, metrics](const Outcomes& outcomes) {
        Values values;
        for (const Metric& metric : metrics)
          values.push_back(metric.of(exam.task, exam.targets, outcomes));
        return values;
      },
      is_error,
      is_error || metrics[0].name == "r2" ? Family::Scale::logarithm : Family::Scale::root};
  for (const Metric& metric : metrics) {
    family.parts.push_back(metric.label(exam.task));
    if (family.scale == Family::Scale::root) family.steps.push_back(step_of(exam, metric));
  }
  family.needs_scores = !exam.task.is_regression() && (is_error || metrics[0].type().needs_outputs);
  return family;
}

Family of_metric(const Exam& exam, const Metric& metric, double share) {
  return of_metrics(exam, metric.label(exam.task), {metric}, share);
}

Family secondary(Family family, bool needs_scores) {
  if (family.parts.empty()) family.parts = {family.name};
  family.is_secondary = true;
  family.needs_scores = needs_scores;
  return family;
}

/// This is the expected calibration error of Naeini, Cooper and Hauskrecht (AAAI 2015), in ten
/// bins.
double calibration_error(const Exam& exam, const Outcomes& outcomes) {
  constexpr std::size_t bins = 10;
  const Values confidences = outcomes.confidences_for(exam.task);
  if (confidences.empty()) return NAN;
  Values gaps(bins);
  for (std::size_t row = 0; row < confidences.size(); ++row) {
    const bool is_right = static_cast<float>(outcomes.classes[row]) == exam.targets[row];
    gaps[std::min(static_cast<std::size_t>(confidences[row] * bins), bins - 1)] +=
        confidences[row] - static_cast<double>(is_right);
  }
  double sum = 0;
  for (const double gap : gaps) sum += std::abs(gap);
  return sum / static_cast<double>(confidences.size());
}

double right_probability(const Outcomes& outcomes) {
  double sum = 0;
  for (const float loss : outcomes.losses) sum += std::exp(-loss);
  return sum / static_cast<double>(outcomes.losses.size());
}

void add_of_classifier(const Exam& exam, std::vector<Family>& all) {
  const auto groups = std::make_shared<const RowGroups>(classes_in(exam));
  if (exam.has_scores && exam.has_log_loss()) {
    all.push_back(
        secondary({"mean probability of the right class", parts_share,
                   [](const Outcomes& own) { return Values{right_probability(own)}; }, false},
                  true));
  }
  if (exam.has_scores && exam.has_log_loss() && !exam.has_own_decisions) {
    all.push_back(
        secondary({"calibration error", small_share,
                   [&exam](const Outcomes& own) { return Values{calibration_error(exam, own)}; },
                   true, Family::Scale::root},
                  true));
    all.back().may_be_unknown = true;
  }
  if (exam.has_scores) {
    // Among many small classes, a logarithm would hide a lost one behind the easy ones' noise.
    const Family::Scale scale =
        groups->sizes.size() > many_parts ? Family::Scale::root : Family::Scale::logarithm;
    all.push_back(secondary({.name = "each class's loss",
                             .share = parts_share,
                             .measure =
                                 [groups](const Outcomes& own) {
                                   return groups->means([&](auto row) { return own.losses[row]; });
                                 },
                             .scale = scale,
                             .parts = groups->named("class ", "'s loss")},
                            true));
  }
  Family& recalls = all.emplace_back(
      "each class's recall", small_share,
      [&exam, groups](const Outcomes& own) {
        return groups->means([&](auto row) {
          return static_cast<float>(own.classes[row]) == exam.targets[row] ? 1.0 : 0.0;
        });
      },
      false, Family::Scale::root, groups->named("class ", "'s recall"));
  for (const double size : groups->sizes) recalls.steps.push_back(1 / size);
}

/// Returns the mean over the rows of a function of each output's error.
template <class Function>
Values by_output(const Exam& exam, const Outcomes& outcomes, const Function& of_error) {
  Values means(exam.task.outputs);
  for (std::size_t i = 0; i < exam.targets.size(); ++i) {
    means[i % means.size()] +=
        of_error(outcomes.outputs[i] - exam.targets[i]) / static_cast<double>(exam.rows());
  }
  return means;
}

void add_of_regression(const Exam& exam, std::vector<Family>& all) {
  const auto size_of = [](double error) { return std::abs(error); };
  const auto bias = [&exam, size_of](const Outcomes& own) {
    Values biases = by_output(exam, own, std::identity());
    std::ranges::transform(biases, biases.begin(), size_of);
    return Values{stats::mean(biases)};
  };
  all.push_back(secondary({"bias", 2 * small_share, bias, true, Family::Scale::root}, false));
  const auto groups = std::make_shared<const RowGroups>(ranges_in(exam));
  const std::size_t width = exam.task.outputs;
  const auto by_range = [&exam, groups, width](const Outcomes& own) {
    return groups->means([&](std::size_t row) {
      double sum = 0;
      for (std::size_t i = row * width; i < (row + 1) * width; ++i)
        sum += std::abs(own.outputs[i] - exam.targets[i]);
      return sum / static_cast<double>(width);
    });
  };
  all.push_back({.name = "error in each range of targets",
                 .share = parts_share,
                 .measure = by_range,
                 .parts = groups->named("error for targets ", "")});
  if (width == 1 || exam.task.is_forecast()) return;
  Family& outputs = all.emplace_back(
      "each output's error", parts_share,
      [&exam, size_of](const Outcomes& own) { return by_output(exam, own, size_of); });
  for (std::size_t i = 0; i < width; ++i)
    outputs.parts.push_back(fmt::format("output {}'s error", i));
}

}  // namespace

Outcomes Exam::judge(std::vector<float> outputs) const {
  const Input unused{Array({static_cast<std::int64_t>(rows()), 1}, std::vector<float>(rows()))};
  return engine::judge_outputs(
      std::move(outputs), task, loss,
      DataView::of(std::make_shared<Dataset>(std::vector{unused}, targets)));
}

std::vector<Family> families_of(const Exam& exam) {
  const bool has_loss = exam.has_scores && exam.metric.name != "loss";
  std::vector<Family> all{of_metric(exam, exam.metric, metric_share + (has_loss ? 0 : loss_share))};
  if (const Metric usual = usual_metric(exam.task); usual.name != exam.metric.name)
    all.push_back(of_metric(exam, usual, small_share));
  if (has_loss)
    all.push_back(secondary(of_metric(exam, {"loss"}, loss_share), !exam.task.is_regression()));
  if (exam.task.is_classification()) add_of_classifier(exam, all);
  if (exam.task.is_regression()) add_of_regression(exam, all);
  std::vector<Metric> parts = partial_metrics(exam.task);
  std::erase_if(parts, [&](const Metric& part) { return part.label(exam.task) == all[0].name; });
  if (!parts.empty()) all.push_back(of_metrics(exam, "each " + parts[0].name, parts, parts_share));
  double total = 0;
  for (const Family& family : all) total += family.share;
  for (Family& family : all) family.share /= total;
  return all;
}

Measured measure_run(std::span<const Family> families, const Outcomes& outcomes) {
  Measured all;
  for (const Family& family : families)
    all.push_back(outcomes.finite ? family.measure(outcomes) : Values(family.parts.size(), NAN));
  return all;
}

}  // namespace deepassay::assertions
