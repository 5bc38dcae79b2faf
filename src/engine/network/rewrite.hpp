#pragma once

#include "model/graph.hpp"

// Changes to a graph that leave its first output, and the gradients of it, as they are.
namespace deepassay::engine {

/// Swaps a ReLU with the max pooling that alone reads it, so that it runs on fewer values.
Graph pool_before_relu(Graph graph);

}  // namespace deepassay::engine
