#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/files.hpp"

// Files with the scores of a model's instances, from any framework. All throw InputError.
namespace deepassay {

struct MetricFile {
  /// One for each instance.
  std::vector<double> values;
  /// Of their column, if it has one.
  std::string name;
  /// The file itself says so, as ours do.
  bool lower_is_better = false;
  /// A word before the values that was taken for their name, but may as well stand for an instance
  /// that failed. Only another file can tell.
  std::string unusual_name;
};

/// Reads any of the forms that docs/statistics.md lists.
MetricFile read_metric_file(const Path& path, const std::optional<std::string>& column = {});

/// The dissertation tool's array of instance, input, loss and metric, as each instance's metrics.
std::vector<std::vector<double>> read_input_scores(const Path& path);

}  // namespace deepassay
