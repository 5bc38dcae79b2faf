#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/random.hpp"
#include "engine/tensor.hpp"
#include "model/layer.hpp"

namespace deepassay::engine {

/// One run of the network on a batch, or on a part of one.
struct Pass {
  bool training = false;
  /// This step's random draws.
  Stream stream{0};
  /// Where the part starts in its batch, and its share of the batch.
  std::size_t first_row = 0;
  double share = 1;
};

/// Tensors have the batch axis first, and parameters are in the order of the layer's plan.
struct Arguments {
  std::span<const Tensor> inputs;
  std::span<const Tensor> parameters;
  const Pass& pass;

  /// The layer's second parameter, if it has one.
  std::optional<Tensor> bias() const {
    return parameters.size() > 1 ? std::optional(parameters[1]) : std::nullopt;
  }
};

using Operation = std::function<Tensor(const Arguments&)>;

Operation make_dense(const LayerContext& context, const Device& device);
Operation make_conv2d(const LayerContext& context, const Device& device);
Operation make_max_pool2d(const LayerContext& context, const Device& device);
Operation make_average_pool2d(const LayerContext& context, const Device& device);
Operation make_global_max_pool2d(const LayerContext& context, const Device& device);
Operation make_global_average_pool2d(const LayerContext& context, const Device& device);
Operation make_dropout(const LayerContext& context, const Device& device);
Operation make_batch_norm(const LayerContext& context, const Device& device);
Operation make_activation(const LayerContext& context, const Device& device);
Operation make_flatten(const LayerContext& context, const Device& device);
Operation make_add(const LayerContext& context, const Device& device);
Operation make_concatenate(const LayerContext& context, const Device& device);

}  // namespace deepassay::engine
