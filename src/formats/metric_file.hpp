#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/files.hpp"

// Files with the scores of a model's instances, from any framework. All throw InputError.
namespace deepassay {

/// One value for each instance, from any of the forms that docs/statistics.md lists.
std::vector<double> read_metric_file(const Path& path,
                                     const std::optional<std::string>& column = {});

/// The dissertation tool's array of instance, input, loss and metric, as each instance's metrics.
std::vector<std::vector<double>> read_input_scores(const Path& path);

}  // namespace deepassay
