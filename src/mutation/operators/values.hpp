#pragma once

#include "importers/terms.hpp"
#include "mutation/operator.hpp"

// Kinds of value and of layer that several operators share.
namespace deepassay::mutation {

Json read_count(const Setting& setting);

/// The names of the first `count` terms.
std::vector<Json> names_as_values(const std::vector<Term>& terms, std::size_t count);

/// For a whole number that is lowered from `own` towards 1, as epochs and patience are.
Grid countdown_grid(std::int64_t own);

/// The field that ends in `ending` for the layer's main weights, such as "kernel_regularizer" or
/// "embeddings_regularizer". Empty if it has none.
std::string kernel_field(const Layer& layer, std::string_view ending);

/// Whether it has such weights, and they are not frozen.
bool has_kernel(const Layer& layer);

/// Sets a field of the chosen layer.
Change set_field(const Choice& choice, const std::string& field, Json value,
                 std::string description);

}  // namespace deepassay::mutation
