#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/resample.hpp"
#include "engine/network/pass.hpp"
#include "engine/tensor.hpp"
#include "model/layer.hpp"

namespace deepassay::engine {

/// Tensors have the batch axis first, and parameters are in the order of the layer's plan.
struct LayerArguments {
  std::span<const Tensor> inputs;
  std::span<const Tensor> parameters;
  const Pass& pass;
  /// The layer appends any outputs after its first one here.
  std::vector<Tensor>& further;

  /// Returns the bias, which follows the layer's `kernels` kernels, if there is one.
  std::optional<Tensor> bias(std::size_t kernels = 1) const {
    return parameters.size() > kernels ? std::optional(parameters[kernels]) : std::nullopt;
  }
};

using Operation = std::function<Tensor(const LayerArguments&)>;

Operation make_operation(const LayerContext& context, const Device& device);

/// This implements one layer type, for any number of spatial axes.
struct Implementation {
  std::string_view name;
  Operation (*make)(const LayerContext&, const Device&);
};

using Implementations = std::vector<Implementation>;

Implementations dense_layers();
Implementations convolution_layers();
Implementations pooling_layers();
Implementations normalization_layers();
Implementations activation_layers();
Implementations dropout_layers();
Implementations recurrent_layers();
Implementations attention_layers();
Implementations shaping_layers();
Implementations image_layers();
Implementations operator_layers();

using Activation = std::function<Tensor(const Tensor&)>;

/// `options` are the fields of an activation layer.
Activation activation_function(const std::string& name, const Json& options = Json::object());

/// Returns 0 with probability `rate`, else 1 / (1 - rate), per row of `like` and cell of `sample`.
Tensor dropout_mask(const Pass& pass, std::string_view layer, const Tensor& like,
                    const Shape& sample, double rate);

/// LibTorch wants channels after the batch. These views reorder axes and move no data, so channels
/// stay last in memory, where its CPU kernels are fastest.
Tensor to_torch_order(const Tensor& x, Layout layout);
Tensor from_torch_order(const Tensor& x, Layout layout);

/// Pads the last axes by these numbers of cells before and after each; negative ones cut.
Tensor pad_last_axes(const Tensor& x, const Shape& before, const Shape& after, double value);

Tensor resample_axis(const Tensor& x, std::int64_t axis, const Taps& taps);

}  // namespace deepassay::engine
