#pragma once

#include "formats/setting.hpp"
#include "project/subject.hpp"

namespace deepassay {

/// Returns the metric among the subject's extensions that `setting` names, if any. Throws
/// InputError if an extension has the name of a built-in metric.
std::optional<Metric> extension_metric(const Setting& setting, const Subject& subject);

}  // namespace deepassay
