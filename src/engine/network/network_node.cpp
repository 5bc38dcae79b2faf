#include "engine/network/network_node.hpp"

#include <algorithm>

#include "model/layers/elementwise.hpp"
#include "model/layers/window.hpp"

namespace deepassay::engine {

std::vector<Tensor> trainable_values(std::span<const Parameter> parameters) {
  std::vector<Tensor> values;
  for (const Parameter& parameter : parameters) {
    if (parameter.spec.trainable) values.push_back(parameter.value);
  }
  return values;
}

bool NetworkNode::is_plain_convolution() const {
  if (layer.type != "conv1d" && layer.type != "conv2d") return false;
  const Window window = Sliding::of(context(), "kernel_size").plane();
  return layer.fields.value("groups", 1) == 1 && window.rows.dilation == 1 &&
         window.columns.dilation == 1;
}

bool NetworkNode::is_plain_dropout() const {
  return layer.type == "dropout" && dropout_mask_shape(context()) == input_shapes[0];
}

std::vector<Tensor> NetworkNode::run(std::span<const Tensor> arguments, const Pass& pass) const {
  std::vector<Tensor> results;
  const Pass inference;
  const Tensor first =
      operation({arguments, parameters, inference_only ? inference : pass, results});
  results.insert(results.begin(), first);
  return results;
}

Tensor NetworkNode::apply(const Tensor& input, const Pass& pass) const {
  return run({&input, 1}, pass)[0];
}

bool is_sequential(std::span<const NetworkNode> nodes) {
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const NetworkNode& node = nodes[index];
    const bool is_known = node.parameters.empty()
                              ? node.layer.type != "operator"
                              : node.layer.type == "dense" || node.is_plain_convolution();
    if (!is_known || node.inputs != std::vector{index} || !node.further_shapes.empty() ||
        !node.layer.shares.empty())
      return false;
  }
  return std::ranges::any_of(nodes, [](const auto& node) { return !node.parameters.empty(); });
}

}  // namespace deepassay::engine
