#pragma once

#include "core/error.hpp"
#include "engine/network/layers/operation.hpp"

namespace deepassay::engine {

/// Returns the error for an id that an embedding with `known` vectors lacks.
InputError unknown_id(const Layer& layer, std::int64_t known, double id);

/// Returns the pass's sums of squared gradients for an embedding table, which start as zeros.
const Tensor& squares_of(const Tensor& table, const Pass& pass);

}  // namespace deepassay::engine
