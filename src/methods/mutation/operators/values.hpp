#pragma once

#include "importers/terms.hpp"
#include "methods/mutation/operator.hpp"

// Kinds of value and of layer that several operators share.
namespace deepassay::mutation {

OperatorValue read_count(const Setting& setting);

OperatorValue read_percent(const Setting& setting);

/// Accepts a number above 0 and at most 1.
OperatorValue read_fraction(const Setting& setting);

/// The result is rounded down.
std::size_t fraction_of(std::size_t total, double fraction);

/// Splits a value such as "forget_0.05" at its underscores.
Names value_parts(std::string_view value);

/// Counts the weights in the kernels of these layers, or in one gate's part of them.
std::size_t weight_count(const Graph& graph, const Names& layers,
                         std::optional<std::size_t> gate = {});

/// The names of the first `count` terms.
std::vector<OperatorValue> names_as_values(const std::vector<Term>& terms, std::size_t count);

/// The values for a whole number that is lowered from `own` towards 1, as epochs and patience are.
ValueGrid countdown_grid(std::int64_t own);

/// The field that ends in `ending` for the layer's main weights, such as "kernel_regularizer" or
/// "embeddings_regularizer". Empty if it has none.
std::string kernel_field(const Layer& layer, std::string_view ending);

/// Returns whether the layer has main weights that are not frozen.
bool has_kernel(const Layer& layer);

/// Sets a field of the chosen layer.
MutantChange set_field(const OperatorChoice& choice, const std::string& field, Json value,
                       std::string description);

}  // namespace deepassay::mutation
