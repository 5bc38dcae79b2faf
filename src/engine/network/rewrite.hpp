#pragma once

#include "model/graph.hpp"

// These graph rewrites preserve the first output and its gradients.
namespace deepassay::engine {

/// Swaps a ReLU with the max pooling that alone reads it, so that it runs on fewer values.
Graph pool_before_relu(Graph graph);

}  // namespace deepassay::engine
