// This file plans dense layers, convolutions with their pooling, embeddings and normalisations.
#include <c10/core/GradMode.h>

#include "engine/network/plan/planner.hpp"
#include "model/layers/normalization.hpp"

namespace deepassay::engine {
namespace {

/// A layer's input with one axis moved to the end, in a slot, and the way back for its output.
struct AxisLast {
  Shape order;
  std::size_t slot;

  AxisLast(Planner& planner, const NetworkNode& node, std::size_t axis)
      : order(with_axis_last(node.input_shapes[0].size(), axis)),
        slot(planner.slot_of(planner.input(node).permuted(order))) {}

  Shape moved(const Shape& shape) const { return View::contiguous(0, shape).permuted(order).shape; }

  /// Appends the stage that gives the output of `last`.
  void finish(Planner& planner, StagePointer stage, const NetworkNode& last,
              std::vector<std::size_t> further = {}) const {
    further.insert(further.begin(), slot);
    const View result = planner.append(std::move(stage), further, {moved(last.output_shape)})[0];
    planner.define(last, result.permuted(inverse_order(order)));
  }
};

Tensor parameter_at(const NetworkNode& node, std::size_t index) {
  return index < node.parameters.size() ? node.parameters[index] : Tensor();
}

Tensor gamma_of(const NetworkNode& node) {
  return node.layer.get<bool>("scale") ? node.parameters[0] : Tensor();
}

Tensor beta_of(const NetworkNode& node) {
  return node.layer.get<bool>("center") ? node.parameters[node.layer.get<bool>("scale") ? 1 : 0]
                                        : Tensor();
}

/// Returns the parameters of a layer whose kernel at `index` ends in its output channels. In
/// inference, a batch normalisation of those is folded into them, and becomes `last`.
StageParameters folding_parameters(Planner& planner, const NetworkNode*& last, std::size_t index,
                                   const AxisLast& input) {
  const Tensor kernel = last->parameters[index];
  const Tensor bias = parameter_at(*last, index + 1);
  const NetworkNode* norm = planner.sole_reader(*last);
  if (planner.for_training() || norm == nullptr || norm->layer.type != "batch_norm" ||
      std::cmp_not_equal(batch_norm_axis(norm->context()), input.order.back()))
    return planner.parameters(kernel, bias, input.slot);
  const c10::NoGradGuard no_gradients;
  const Tensor& mean = norm->parameters.end()[-2];
  Tensor scale = (norm->parameters.back() + norm->layer.get<double>("epsilon")).rsqrt();
  if (const Tensor gamma = gamma_of(*norm); gamma.defined()) scale *= gamma;
  Tensor shift = (bias.defined() ? bias - mean : -mean) * scale;
  if (const Tensor beta = beta_of(*norm); beta.defined()) shift += beta;
  planner.skip(*std::exchange(last, norm));
  return planner.parameters(planner.keep(kernel.view({-1, scale.numel()}) * scale),
                            planner.keep(shift), input.slot);
}

void plan_product(Planner& planner, const NetworkNode& node, std::size_t kernel,
                  const AxisLast& input) {
  const NetworkNode* last = &node;
  StageParameters parameters = folding_parameters(planner, last, kernel, input);
  const Tensor& weights = node.parameters[kernel];
  parameters.starts_kernel_gradient = planner.leave_gradient_to_stage(weights);
  const std::size_t positions = element_count(node.output_shape) / weights.size(-1);
  input.finish(planner, dense_stage(weights.size(-2), positions, parameters), *last);
}

std::optional<Window> max_pool_window(const NetworkNode* node) {
  if (node == nullptr || (node->layer.type != "max_pool1d" && node->layer.type != "max_pool2d"))
    return std::nullopt;
  const Window window = Sliding::of(node->context(), "pool_size").plane();
  if (window.rows.dilation != 1 || window.columns.dilation != 1) return std::nullopt;
  return window;
}

void plan_convolution(Planner& planner, const NetworkNode& node) {
  const Window window = Sliding::of(node.context(), "kernel_size").plane();
  const AxisLast input(planner, node, node.context().channel_axis());
  const auto is_pointwise = [](const WindowAxis& axis) {
    return axis.size == 1 && axis.stride == 1;
  };
  if (is_pointwise(window.rows) && is_pointwise(window.columns) && !window.is_padded()) {
    plan_product(planner, node, 0, input);
    return;
  }
  const NetworkNode* last = &node;
  const StageParameters parameters = folding_parameters(planner, last, 0, input);
  const NetworkNode* next = planner.sole_reader(*last);
  const std::optional<Window> pool = max_pool_window(next);
  StagePointer stage = pool && next->layout == node.layout
                           ? pooled_convolution_stage(window, *pool, parameters)
                           : nullptr;
  if (stage) planner.skip(*std::exchange(last, next));
  if (!stage) stage = winograd_stage(window, parameters);
  if (!stage) stage = convolution_stage(window, parameters);
  input.finish(planner, std::move(stage), *last);
}

/// Whether the layer starts with a convolution that has one filter for each channel.
bool suits_depthwise_stage(const NetworkNode& node) {
  const LayerTraits& traits = node.layer.traits();
  if (!traits.convolution || traits.transposed) return false;
  const std::int64_t channels = node.input_shapes[0][node.context().channel_axis()];
  const Json& fields = node.layer.fields;
  const bool has_one_each =
      fields.contains("depth_multiplier")
          ? fields.at("depth_multiplier") == 1
          : fields.at("groups") == channels && fields.at("filters") == channels;
  return has_one_each && channels % lanes == 0;
}

void plan_depthwise(Planner& planner, const NetworkNode& node) {
  const Sliding sliding = Sliding::of(node.context(), "kernel_size");
  AxisLast input(planner, node, node.context().channel_axis());
  if (node.layer.type.starts_with("separable")) {
    const StageParameters parameters = planner.parameters(node.parameters[0], {}, input.slot);
    input.slot = planner
                     .append(depthwise_stage(sliding.plane(), parameters), input.slot,
                             input.moved(sliding.output_shape(sliding.input.channels)))
                     .slot;
    plan_product(planner, node, 1, input);
    return;
  }
  const NetworkNode* last = &node;
  const StageParameters parameters = folding_parameters(planner, last, 0, input);
  input.finish(planner, depthwise_stage(sliding.plane(), parameters), *last);
}

void plan_batch_norm(Planner& planner, const NetworkNode& node) {
  const Layer& layer = node.layer;
  const AxisLast input(planner, node, batch_norm_axis(node.context()));
  const NetworkNode* last = &node;
  std::vector<std::size_t> shortcut;
  if (const NetworkNode* sum = planner.sole_reader(node); sum != nullptr && is_plain_sum(*sum)) {
    const std::size_t other = planner.reads(*sum, 0, node) ? 1 : 0;
    if (planner.is_ready(*sum, other)) {
      shortcut.push_back(planner.slot_of(planner.input(*sum, other).permuted(input.order)));
      last = sum;
    }
  }
  const BatchNormSettings settings{
      .moving_mean = floats_of(node.parameters.end()[-2]),
      .moving_variance = floats_of(node.parameters.back()),
      .epsilon = layer.get<float>("epsilon"),
      .batch_weight = static_cast<float>(1 - layer.get<double>("momentum")),
      .tracks_unbiased_variance = layer.get<bool>("like_pytorch"),
      .uses_batch_statistics = planner.for_training() && !node.inference_only,
      .has_shortcut = !shortcut.empty(),
      .bounds = fuse_activation(planner, last)};
  const StageParameters parameters = planner.parameters(gamma_of(node), beta_of(node), input.slot);
  input.finish(planner, batch_norm_stage(settings, parameters), *last, shortcut);
}

bool plan_layer_norm(Planner& planner, const NetworkNode& node) {
  const std::vector<std::size_t> axes = node.context().sample_axes("axis");
  const Shape& shape = node.output_shape;
  if (axes[0] + axes.size() != shape.size()) return false;
  const std::size_t slot = planner.slot_of(planner.input(node));
  StagePointer stage = layer_norm_stage(
      element_count({shape.end() - std::ssize(axes), shape.end()}),
      node.layer.get<float>("epsilon"), planner.parameters(gamma_of(node), beta_of(node), slot));
  planner.define(node, planner.append(std::move(stage), slot, shape));
  return true;
}

}  // namespace

bool plan_weighted_layer(Planner& planner, const NetworkNode& node) {
  const std::string& type = node.layer.type;
  if (type == "layer_norm") return plan_layer_norm(planner, node);
  if (type == "dense") {
    plan_product(planner, node, 0, {planner, node, node.input_shapes[0].size() - 1});
  } else if (type == "embedding") {
    const std::size_t ids = planner.slot_of(planner.input(node));
    StagePointer stage = embedding_stage(node, planner.parameters(node.parameters[0], {}, ids),
                                         planner.gradient_rows(node.parameters[0]));
    planner.define(node, planner.append(std::move(stage), ids, node.output_shape));
  } else if (node.is_plain_convolution()) {
    plan_convolution(planner, node);
  } else if (suits_depthwise_stage(node)) {
    plan_depthwise(planner, node);
  } else if (const std::optional<Window> pool = max_pool_window(&node)) {
    AxisLast(planner, node, node.context().channel_axis())
        .finish(planner, max_pool_stage(*pool), node);
  } else if (type == "batch_norm") {
    plan_batch_norm(planner, node);
  } else {
    return false;
  }
  return true;
}

}  // namespace deepassay::engine
