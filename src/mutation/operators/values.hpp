#pragma once

#include "mutation/operator.hpp"
#include "subject/terms.hpp"

// Kinds of value and of layer that several operators share.
namespace deepassay::mutation {

Json read_count(const Setting& setting);

std::vector<Json> names_as_values(const std::vector<Term>& terms);

/// For a whole number that is lowered from `own` towards 1, as epochs and patience are.
Grid countdown_grid(std::int64_t own);

bool has_kernel(const Layer& layer);

/// Sets a field of the chosen layer.
Change set_field(const Choice& choice, const char* field, Json value, std::string description);

}  // namespace deepassay::mutation
