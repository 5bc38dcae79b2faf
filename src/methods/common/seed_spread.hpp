#pragma once

#include <span>

#include "methods/subject_summary.hpp"

namespace deepassay {

/// Says how the metric varies over trainings with different seeds. It leaves out scores that are
/// not finite, and returns nothing for fewer than two.
std::optional<std::string> spread_sentence(const SubjectSummary& subject,
                                           std::span<const double> scores);

}  // namespace deepassay
