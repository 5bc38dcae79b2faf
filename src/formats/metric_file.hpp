#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/files.hpp"

// Files with the scores of a model's instances, from any framework. All throw InputError.
namespace deepassay {

struct MetricFile {
  /// There is one value for each instance.
  std::vector<double> values;
  /// The name of the values' column, if it has one.
  std::string name;
  /// This is set if the file itself says that lower is better, as our own files do.
  bool lower_is_better = false;
  /// A word before the values that was taken for their name, but may as well stand for an instance
  /// that failed. Only another file can tell.
  std::string unusual_name;
};

/// Reads any of the forms that docs/statistics.md lists.
MetricFile read_metric_file(const Path& path, const std::optional<std::string>& column = {});

/// Reads each instance's metrics from the dissertation tool's (instance, input, loss, metric)
/// array.
std::vector<std::vector<double>> read_input_scores(const Path& path);

}  // namespace deepassay
