#include "engine/dense_chain.hpp"

#include <ATen/ops/addmm.h>
#include <ATen/ops/threshold_backward.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>

#include "core/registry.hpp"

namespace deepassay::engine {

std::optional<DenseChain> DenseChain::of(const Training& training, const Network& network) {
  const Graph& graph = training.graph;
  const bool flattens = graph.layers[0].type == "flatten";
  if (graph.inputs.size() != 1 || (!flattens && graph.inputs[0].shape.size() != 1) ||
      graph.outputs[0] != graph.layers.back().name ||
      std::ranges::any_of(
          graph.layers, [](const Layer& layer) { return layer.frozen || !layer.shares.empty(); })) {
    return std::nullopt;
  }
  DenseChain chain;
  chain.output_activation_ = graph.output_activation();
  if (chain.output_activation_ != "linear" &&
      !reads_scores(training.recipe.loss, chain.output_activation_)) {
    return std::nullopt;
  }
  const std::size_t first = flattens ? 1 : 0;
  for (std::size_t i = first; i < graph.layers.size(); ++i) {
    const Layer& layer = graph.layers[i];
    const bool is_dense = (i - first) % 2 == 0;
    if (layer.type != (is_dense ? "dense" : "activation") ||
        (i > 0 && layer.inputs[0] != graph.layers[i - 1].name) ||
        (!is_dense && i + 1 < graph.layers.size() && layer.fields.at("function") != "relu")) {
      return std::nullopt;
    }
    const auto parameter = [&](const char* name) {
      const Parameter* found = find_named(network.parameters(), layer.name + name);
      return found != nullptr ? found->value.detach() : Tensor();
    };
    if (is_dense) chain.stages_.push_back({parameter("/kernel"), parameter("/bias")});
  }
  if (chain.stages_.empty()) return std::nullopt;
  return chain;
}

Output DenseChain::forward(const DataView& data, std::span<const std::size_t> positions,
                           Stream step) {
  Tensor x = host_tensor({std::ssize(positions), stages_[0].kernel.size(0)});
  data.gather(0, positions, floats_of(x), step);
  {
    const c10::InferenceMode untracked;
    for (Stage& stage : stages_) {
      stage.input = x;
      x = stage.bias.defined() ? at::addmm(stage.bias, x, stage.kernel) : x.mm(stage.kernel);
      if (&stage != &stages_.back()) x.relu_();
    }
  }
  const Tensor scores = x.clone().set_requires_grad(true);
  return {scores, output_activation_, output_activation_ == "linear" ? scores : Tensor()};
}

std::vector<Tensor> DenseChain::backward(Tensor gradient) const {
  std::vector<Tensor> gradients;
  const c10::InferenceMode untracked;
  for (std::size_t index = stages_.size(); index-- > 0;) {
    const Stage& stage = stages_[index];
    if (stage.bias.defined()) gradients.push_back(gradient.sum(0));
    gradients.push_back(stage.input.t().mm(gradient));
    if (index > 0) gradient = at::threshold_backward(gradient.mm(stage.kernel.t()), stage.input, 0);
  }
  std::ranges::reverse(gradients);
  return gradients;
}

}  // namespace deepassay::engine
