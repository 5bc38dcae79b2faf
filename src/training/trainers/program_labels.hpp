#pragma once

#include <optional>

#include "data/view.hpp"
#include "project/subject.hpp"

namespace deepassay {

/// Judges what a program wrote for a multi-label task or a segmentation: 0 or 1 for each label or a
/// class for each pixel, scores, or both. Throws InputError if they do not fit the task.
Outcomes judge_labels(const Subject& subject, const DataView& data,
                      const std::optional<Array>& predictions, const std::optional<Array>& scores);

/// Judges a script's whole outputs, for any task. The losses of large masks come from the same
/// pixels as those of the script's jobs, so that the two can be compared.
Outcomes judge_like_a_job(const Subject& subject, const DataView& data, std::vector<float> outputs);

}  // namespace deepassay
