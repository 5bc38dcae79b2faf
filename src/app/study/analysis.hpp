// Works out one entry of a study's `tables:` or `comparisons:`. Without observations these
// functions only check the entry. Both throw InputError if the entry is invalid.
#pragma once

#include "app/study/result.hpp"
#include "formats/setting.hpp"

namespace deepassay::study {

SummaryTable make_table(const Setting& entry, const Names& factors,
                        std::span<const StudyObservation> observations);

GroupComparison compare_groups(const Setting& entry, const Names& factors,
                               std::span<const StudyObservation> observations);

}  // namespace deepassay::study
