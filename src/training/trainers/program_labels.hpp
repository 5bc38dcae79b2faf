#pragma once

#include <optional>

#include "data/view.hpp"
#include "project/subject.hpp"

namespace deepassay {

/// Judges what a program wrote for a multi-label task or a segmentation: 0 or 1 for each label or a
/// class for each pixel, scores, or both. Throws InputError if they do not fit the task.
Outcomes judge_labels(const Subject& subject, const DataView& data,
                      const std::optional<Array>& predictions, const std::optional<Array>& scores);

}  // namespace deepassay
