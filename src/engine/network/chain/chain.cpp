#include "engine/network/chain/chain.hpp"

#include <utility>

namespace deepassay::engine {
namespace {

/// Runs a layer that has no stage of its own through LibTorch.
class LibTorchStage final : public Stage {
 public:
  LibTorchStage(const NetworkNode& node, bool passes_gradient_on)
      : node_(node), passes_gradient_on_(passes_gradient_on) {}

  Values forward(Values input, const Pass& pass) override {
    input_ = batch_tensor(input, node_.input_shapes[0]).set_requires_grad(passes_gradient_on_);
    result_ = node_.apply(input_, pass);
    return copy(result_, output_);
  }

  Values backward(Values gradient, const Pass& /*pass*/) override {
    return copy(gradients_of(result_, batch_tensor(gradient, node_.output_shape), {input_})[0],
                outgoing_);
  }

 private:
  static Values copy(const Tensor& tensor, Buffer<float>& buffer) {
    const Values values = buffer.sized(tensor.numel());
    copy_floats(tensor, values);
    return values;
  }

  const NetworkNode& node_;
  bool passes_gradient_on_;
  Tensor input_;
  Tensor result_;
  Buffer<float> output_;
  Buffer<float> outgoing_;
};

bool is_activation(const NetworkNode& node, const char* function) {
  return node.layer.type == "activation" && node.layer.fields.at("function") == function;
}

bool is_max_pool(const NetworkNode& node) {
  if (node.layer.type != "max_pool1d" && node.layer.type != "max_pool2d") return false;
  const Window window = Sliding::of(node.context(), "pool_size").plane();
  return window.rows.dilation == 1 && window.columns.dilation == 1;
}

}  // namespace

class Chain::Planner {
 public:
  Planner(Chain& chain, bool for_training) : chain_(chain), for_training_(for_training) {}

  void add_all(std::span<const NetworkNode> nodes) {
    std::vector<const NetworkNode*> acting;
    for (const NetworkNode& node : nodes) {
      if (!does_nothing(node)) acting.push_back(&node);
    }
    for (std::size_t i = 0; i < acting.size(); ++i) {
      if (!acting[i]->is_plain_convolution()) {
        add(*acting[i]);
      } else if (add_convolution(*acting[i], i + 1 < acting.size() ? acting[i + 1] : nullptr)) {
        ++i;
      }
    }
    restore_order();
  }

 private:
  bool does_nothing(const NetworkNode& node) const {
    return is_activation(node, "linear") ||
           (node.layer.type == "dropout" &&
            (!for_training_ || node.inference_only || node.layer.get<double>("rate") == 0));
  }

  bool has_trained_stage() const { return !chain_.gradients_.empty(); }
  void append(StagePointer stage) { chain_.stages_.push_back(std::move(stage)); }

  /// The kernels want channels last, so a run of them on channels-first images is wrapped in one
  /// pair of transpositions.
  void put_channels_last(const NetworkNode& node) {
    if (node.layout == Layout::channels_last) return;
    if (moved_.empty()) transpose(node.input_shapes[0], false);
    moved_ = node.output_shape;
  }

  void restore_order() {
    if (!moved_.empty()) transpose(moved_, true);
    moved_.clear();
  }

  void transpose(const Shape& image, bool back) {
    const auto channels = static_cast<std::size_t>(image[0]);
    const std::size_t pixels = element_count(image) / channels;
    if (channels > 1 && pixels > 1)
      append(back ? transposing_stage(pixels, channels) : transposing_stage(channels, pixels));
  }

  /// Returns the node's parameters for the stage that is appended next.
  StageParameters parameters_of(const NetworkNode& node) {
    StageParameters parameters{.passes_gradient_on = has_trained_stage()};
    const auto gradient_for = [&](const Tensor& value) -> std::span<float> {
      if (!for_training_ || !value.requires_grad()) return {};
      return floats_of(chain_.gradients_.emplace_back(tensor_with_slack(value.sizes().vec())));
    };
    parameters.kernel = floats_of(node.parameters[0]);
    parameters.kernel_gradient = gradient_for(node.parameters[0]);
    if (node.parameters.size() > 1) {
      parameters.bias = floats_of(node.parameters[1]);
      parameters.bias_gradient = gradient_for(node.parameters[1]);
    }
    if (!parameters.kernel_gradient.empty() || !parameters.bias_gradient.empty())
      chain_.trained_.push_back(chain_.stages_.size());
    return parameters;
  }

  /// Returns whether `next` was fused into the same stage.
  bool add_convolution(const NetworkNode& node, const NetworkNode* next) {
    put_channels_last(node);
    Window window = Sliding::of(node.context(), "kernel_size").plane();
    if (window.is_padded()) append(padding_stage(window));
    for (WindowAxis* axis : {&window.rows, &window.columns})
      axis->input += std::exchange(axis->pad_before, 0) + std::exchange(axis->pad_after, 0);
    const StageParameters parameters = parameters_of(node);
    if (next != nullptr && is_max_pool(*next)) {
      const Window pool = Sliding::of(next->context(), "pool_size").plane();
      if (StagePointer both = pooled_convolution_stage(window, pool, parameters)) {
        append(std::move(both));
        put_channels_last(*next);
        return true;
      }
    }
    append(convolution_stage(window, parameters));
    return false;
  }

  void add(const NetworkNode& node) {
    const Layer& layer = node.layer;
    if (is_activation(node, "relu")) {
      append(relu_stage());
      return;
    }
    if (is_max_pool(node)) {
      put_channels_last(node);
      append(max_pool_stage(Sliding::of(node.context(), "pool_size").plane()));
      return;
    }
    restore_order();
    if (layer.type == "dense") {
      append(dense_stage(node.input_shapes[0].back(), parameters_of(node)));
    } else if (node.is_plain_dropout()) {
      append(
          dropout_stage(layer.name, element_count(node.output_shape), layer.get<double>("rate")));
    } else if (layer.type != "flatten" && layer.type != "reshape") {
      append(std::make_unique<LibTorchStage>(node, has_trained_stage()));
    }
  }

  Chain& chain_;
  bool for_training_;
  /// While the current value is transposed to channels-last, this keeps its shape in the graph.
  Shape moved_;
};

Chain::Chain(std::span<const NetworkNode> nodes, bool for_training)
    : input_size_(element_count(nodes[0].input_shapes[0])) {
  Planner(*this, for_training).add_all(nodes);
  for (const StagePointer& stage : stages_) stage->read_parameters();
}

void Chain::read_trained_parameters() {
  for (const std::size_t index : trained_) stages_[index]->read_parameters();
}

Values Chain::forward(const Pass& pass) {
  Values values = input_.values();
  for (const StagePointer& stage : stages_) values = stage->forward(values, pass);
  return values;
}

void Chain::backward(Values gradient, const Pass& pass) {
  for (std::size_t index = stages_.size(); !trained_.empty() && index-- > trained_[0];)
    gradient = stages_[index]->backward(gradient, pass);
}

}  // namespace deepassay::engine
