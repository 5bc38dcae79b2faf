#pragma once

#include "engine/onnx/node.hpp"

namespace deepassay::engine::onnx {

/// Returns the attention's result, and the keys and values together with the past ones.
Tensors attention(const Node& node);

}  // namespace deepassay::engine::onnx
