#pragma once

#include "core/json.hpp"
#include "methods/localization/findings.hpp"

// The fields that docs/results.md lists.
namespace deepassay::localization {

/// Those that the experiment has too.
Json describe_settings(const Study& study);
/// The counted layers, the score and the confusion matrix.
Json describe_model(const Study& study);

Json localization_result(const Study& study, std::span<const Finding> findings);

}  // namespace deepassay::localization
