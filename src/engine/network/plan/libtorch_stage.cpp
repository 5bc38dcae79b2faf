#include <ATen/ops/from_blob.h>
#include <torch/csrc/autograd/autograd.h>

#include "engine/network/plan/stages.hpp"

namespace deepassay::engine {
namespace {

/// Returns a tensor that shares the slot's memory.
Tensor tensor_over(Values slot, const View& view, std::size_t rows) {
  Shape sizes = view.shape;
  Shape strides = view.strides;
  sizes.insert(sizes.begin(), static_cast<std::int64_t>(rows));
  strides.insert(strides.begin(), static_cast<std::int64_t>(slot.size() / rows));
  return at::from_blob(&slot[view.offset], sizes, strides);
}

class LibTorchStage final : public Stage {
 public:
  LibTorchStage(const NetworkNode& node, std::vector<View> inputs, std::vector<View> outputs,
                std::vector<Tensor> gradients)
      : Stage({.kept_inputs = inputs.size(), .adds = true}),
        node_(node),
        inputs_(std::move(inputs)),
        outputs_(std::move(outputs)),
        gradients_(std::move(gradients)) {}

  void forward(const StageData& data, const Pass& pass) override {
    std::vector<Tensor> arguments;
    arguments.reserve(inputs_.size());
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      arguments.push_back(tensor_over(data.inputs[i], inputs_[i], data.rows)
                              .set_requires_grad(!data.input_gradients[i].empty()));
    }
    const std::vector<Tensor> results = node_.run(arguments, pass);
    for (std::size_t i = 0; i < outputs_.size(); ++i)
      tensor_over(data.outputs[i], outputs_[i], data.rows).copy_(results[i].detach());
    if (std::ranges::all_of(data.output_gradients, &Values::empty)) return;
    arguments_ = std::move(arguments);
    results_ = results;
  }

  void backward(const StageData& data, const Pass& /*pass*/) override {
    data.start_sums();
    std::vector<Tensor> results;
    std::vector<Tensor> incoming;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (data.output_gradients[i].empty() || !results_[i].requires_grad()) continue;
      results.push_back(results_[i]);
      incoming.push_back(tensor_over(data.output_gradients[i], outputs_[i], data.rows));
    }
    results_.clear();
    if (results.empty()) return;
    std::vector<Tensor> variables;
    std::vector<Tensor> sums;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (data.input_gradients[i].empty()) continue;
      variables.push_back(arguments_[i]);
      sums.push_back(tensor_over(data.input_gradients[i], inputs_[i], data.rows));
    }
    for (std::size_t i = 0; i < gradients_.size(); ++i) {
      if (!gradients_[i].defined()) continue;
      variables.push_back(node_.parameters[i]);
      sums.push_back(gradients_[i]);
    }
    const std::vector<Tensor> found =
        torch::autograd::grad(results, variables, incoming, {}, false, true);
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i].defined()) sums[i].add_(found[i]);
    }
  }

 private:
  const NetworkNode& node_;
  std::vector<View> inputs_;
  std::vector<View> outputs_;
  std::vector<Tensor> gradients_;
  std::vector<Tensor> arguments_;
  std::vector<Tensor> results_;
};

}  // namespace

StagePointer libtorch_stage(const NetworkNode& node, std::vector<View> inputs,
                            std::vector<View> outputs, std::vector<Tensor> gradients) {
  return std::make_unique<LibTorchStage>(node, std::move(inputs), std::move(outputs),
                                         std::move(gradients));
}

}  // namespace deepassay::engine
