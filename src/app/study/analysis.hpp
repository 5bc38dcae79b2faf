#pragma once

#include "app/study/selection.hpp"

// An entry of a study's `tables:` or `comparisons:`, as docs/results.md has it. Without
// observations they only check the entry. Both throw InputError.
namespace deepassay::study {

Json make_table(const Setting& entry, const Names& factors, std::span<const Json> observations);

Json compare_groups(const Setting& entry, const Names& factors, std::span<const Json> observations);

}  // namespace deepassay::study
