#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/files.hpp"

// These functions read per-instance scores from any framework, and throw InputError on a bad file.
namespace deepassay {

struct MetricFile {
  /// There is one value for each instance.
  std::vector<double> values;
  /// The name of the values' column, if it has one.
  std::string name;
  /// This is set if the file itself says that lower is better, as our own files do.
  bool lower_is_better = false;
  /// This word stood before the values and was taken for their name, but it may instead mark a
  /// failed instance. Only a comparison with another file can tell.
  std::string unusual_name;
};

/// Reads any of the forms that docs/reference/statistics.md lists.
MetricFile read_metric_file(const Path& path, const std::optional<std::string>& column = {});

/// Reads each instance's metrics from the dissertation tool's (instance, input, loss, metric)
/// array.
std::vector<std::vector<double>> read_input_scores(const Path& path);

}  // namespace deepassay
