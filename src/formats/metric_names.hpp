#pragma once

#include <string_view>

// These functions tell whether a word in a metric file names the metric or marks a failed instance.
namespace deepassay {

/// Matches words like "timeout" or "out of memory", but not "error", which also names a metric.
bool tells_of_failure(std::string_view cell);

/// Whether every word in the cell names a metric or a data set, as in "val_accuracy".
bool is_metric_name(std::string_view cell);

/// Whether a word in the cell is usual in a header, as in "F1 of the baseline".
bool is_usual_header(std::string_view cell);

/// Whether the cell names a loss or an error, for which lower is better.
bool names_a_loss(std::string_view cell);

}  // namespace deepassay
