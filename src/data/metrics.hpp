#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/outcomes.hpp"

namespace deepassay {

struct MetricInput {
  const Task& task;
  std::span<const float> targets;
  const Outcomes& outcomes;
  double parameter;
};

struct MetricType {
  std::string_view name;
  std::string_view meaning;
  /// The tasks that the metric is for. Empty means all.
  std::vector<TaskKind> tasks;
  std::function<double(const MetricInput&)> compute;
  bool lower_is_better = false;
  /// The name of the metric's numeric parameter, if it has one.
  std::string_view parameter;
  /// The metric cannot be computed from compact outcomes.
  bool needs_outputs = false;
  /// What a set must have for the metric to be defined on it.
  std::string_view requirement;

  bool is_for(TaskKind kind) const;
};

const std::vector<MetricType>& metric_types();

/// The number by which instances are compared.
struct Metric {
  std::string name = "accuracy";
  double parameter = 0;
  /// This is set for a user-defined metric.
  std::shared_ptr<const MetricType> own_type;

  const MetricType& type() const;
  /// Returns a readable name, such as "recall of class 3".
  std::string label(const Task& task) const;
  /// Returns NaN if an output is not finite, or if the metric is undefined on these targets.
  double of(const Task& task, std::span<const float> targets, const Outcomes& outcomes) const;
  bool is_defined_on(const Task& task, std::span<const float> targets) const;
};

/// Returns the metric of a project that names none.
Metric usual_metric(const Task& task);

/// Returns a metric for each label of a multi-label task, each class of a segmentation, or each
/// step of a forecast. Other tasks have none.
std::vector<Metric> partial_metrics(const Task& task);

}  // namespace deepassay
