#pragma once

#include "core/random.hpp"
#include "model/graph.hpp"

namespace deepassay::engine {

struct RandomGraph {
  Graph graph;
  /// If this is not 0, the input holds ids below it.
  std::size_t ids = 0;
};

/// A branching network on images, sequences or a table, which ends in `outputs` scores. Its layers
/// are those that a plan has stages for, in forms that it fuses and in forms that fall back.
RandomGraph random_graph(Random& random, std::int64_t outputs, const char* activation);

}  // namespace deepassay::engine
