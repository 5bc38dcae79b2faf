#include "model/layer.hpp"

#include <algorithm>

#include "core/registry.hpp"
#include "model/layers/types.hpp"

namespace deepassay {

std::size_t LayerContext::channel_axis() const {
  return layout == Layout::channels_first ? 0 : inputs[0].size() - 1;
}

const std::vector<LayerType>& layer_types() {
  static const std::vector<LayerType> types{
      dense_type(),
      conv2d_type(),
      pool2d_type("max_pool2d", "The maximum of each window", {"max_pooling2d", "max_pool"}),
      pool2d_type("average_pool2d", "The mean of each window, padding left out",
                  {"average_pooling2d", "avg_pool2d", "average_pool"}),
      global_pool2d_type("global_max_pool2d", "The maximum of each channel",
                         {"global_max_pooling2d"}),
      global_pool2d_type("global_average_pool2d", "The mean of each channel",
                         {"global_average_pooling2d", "global_avg_pool2d"}),
      dropout_type(),
      batch_norm_type(),
      flatten_type(),
      activation_type(),
      add_type(),
      concatenate_type(),
  };
  return types;
}

const LayerType& layer_type(std::string_view name) {
  if (const LayerType* exact = find_named(layer_types(), name)) return *exact;
  const auto matches = [&](std::string_view spelling) { return same_name(spelling, name); };
  for (const LayerType& type : layer_types()) {
    if (matches(type.name) || std::ranges::any_of(type.aliases, matches)) return type;
  }
  throw InputError("{}", unknown_name("layer type", name, names_of(layer_types())));
}

}  // namespace deepassay
