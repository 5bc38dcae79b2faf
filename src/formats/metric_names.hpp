#pragma once

#include <string_view>

// What a word in a metric file may be: the name of the metric, or the record of a failed instance.
namespace deepassay {

/// Matches words like "timeout" or "out of memory", but not "error", which also names a metric.
bool tells_of_failure(std::string_view cell);

/// Whether all of its words are those of metrics and sets, as in "val_accuracy".
bool is_metric_name(std::string_view cell);

/// Whether one of its words is usual in a header, as in "F1 of the baseline".
bool is_usual_header(std::string_view cell);

/// Whether it names a loss or an error, for which lower is better.
bool names_a_loss(std::string_view cell);

}  // namespace deepassay
