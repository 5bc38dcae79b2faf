#include "engine/network/rewrite.hpp"

#include <algorithm>
#include <map>

#include "core/registry.hpp"

namespace deepassay::engine {

Graph pool_before_relu(Graph graph) {
  std::map<std::string, int> readers;
  for (const std::string& output : graph.outputs) ++readers[output];
  for (const Layer& layer : graph.layers) {
    for (const std::string& input : layer.inputs) ++readers[input];
  }
  for (Layer& pool : graph.layers) {
    if (pool.type != "max_pool2d" || pool.name == graph.outputs[0]) continue;
    Layer* relu = find_named(graph.layers, pool.inputs[0]);
    if (relu == nullptr || relu->type != "activation" || relu->fields["function"] != "relu" ||
        readers[relu->name] != 1 || relu->activity.factors.any()) {
      continue;
    }
    std::swap(relu->type, pool.type);
    std::swap(relu->fields, pool.fields);
  }
  return graph;
}

}  // namespace deepassay::engine
