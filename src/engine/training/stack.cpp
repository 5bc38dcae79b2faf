// A stack trains many instances of a sequential network as one computation, since one small network
// leaves a GPU waiting on kernel launches. The job fixes the width and each replicate has its own
// place, so its result does not depend on which other replicates are present. The CPU does not
// stack, because a plan has next to no overhead to share and is faster.
#include <ATen/ops/baddbmm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/stack.h>

#include <algorithm>

#include "core/interrupt.hpp"
#include "core/registry.hpp"
#include "engine/compute_scope.hpp"
#include "engine/network/layers/dropout.hpp"
#include "engine/network/network.hpp"
#include "engine/training/instance_group.hpp"
#include "engine/training/objective.hpp"
#include "engine/training/updater.hpp"
#include "model/layers/window.hpp"

namespace deepassay::engine {
namespace {

/// This is half of the usual 20 instances. The width affects results, so it is equal on all GPUs.
constexpr std::size_t widest_stack = 10;
/// A stack's activations, and its parameters with their gradients and running means, take at most
/// 1 GB, so that several stacks fit on one GPU.
constexpr std::size_t most_stacked_values = 256'000'000;

/// `x` has the rows of all instances, end to end. A parameter's first axis is the instance.
Tensor stacked_dense(const Tensor& x, std::span<const Tensor> parameters) {
  const Tensor& kernel = parameters[0];
  const Tensor rows = x.reshape({kernel.size(0), -1, kernel.size(1)});
  Shape shape = x.sizes().vec();
  shape.back() = kernel.size(2);
  return (parameters.size() > 1 ? at::baddbmm(parameters[1].unsqueeze(1), rows, kernel)
                                : rows.bmm(kernel))
      .view(shape);
}

/// Each instance is one group of a grouped convolution.
Tensor stacked_convolution(const NetworkNode& node, const Tensor& x,
                           std::span<const Tensor> parameters) {
  const auto [rows, columns, channels] = Sliding::of(node.context(), "kernel_size").plane();
  const std::int64_t width = parameters[0].size(0);
  const std::int64_t filters = parameters[0].size(-1);
  const Tensor images = to_torch_order(x, node.layout)
                            .reshape({width, -1, channels, rows.input, columns.input})
                            .transpose(0, 1)
                            .flatten(1, 2);
  const Tensor kernel = parameters[0]
                            .view({width, rows.size, columns.size, channels, filters})
                            .permute({0, 4, 3, 1, 2})
                            .flatten(0, 1)
                            .clone(at::MemoryFormat::Contiguous);
  Tensor padded = pad_last_axes(images, {rows.pad_before, columns.pad_before},
                                {rows.pad_after, columns.pad_after}, 0);
  Shape strides{rows.stride, columns.stride};
  // As in layers/convolution.cpp, a 1 x 1 kernel takes its strides first.
  if (rows.size * columns.size == 1) {
    padded = padded.slice(2, 0, {}, strides[0]).slice(3, 0, {}, strides[1]);
    strides = {1, 1};
  }
  const auto bias = parameters.size() > 1 ? std::optional(parameters[1].flatten()) : std::nullopt;
  const Tensor result =
      at::conv2d(padded.contiguous(), kernel, bias, strides, Shape{0, 0}, {1, 1}, width)
          .unflatten(1, {width, filters})
          .transpose(0, 1)
          .flatten(0, 1);
  return from_torch_order(x.dim() == 3 ? result.squeeze(2) : result, node.layout);
}

bool draws_nothing(const Layer& layer) {
  return layer.traits().pooling || layer.type == "activation" || layer.type == "flatten" ||
         layer.type == "reshape" || layer.type == "rescaling";
}

Weights first_weights(const Training& training) {
  return initial_weights(training.graph, training.stream.child("weights"), training.start);
}

class Stack final : public InstanceGroup {
 public:
  Stack(std::span<const Training> members, std::size_t width, const Device& device)
      : members_(members),
        training_(members[0]),
        device_(device),
        member_at_(width, 0),
        network_(training_.graph, first_weights(training_), device),
        parameters_(stacked_parameters()),
        trainable_(trainable_values(parameters_)),
        updater_(training_.recipe, parameters_, device) {}

  std::vector<double> step(std::span<const TrainingBatch> batches, double epochs_done) override {
    throw_if_interrupted();
    const Recipe& recipe = training_.recipe;
    std::vector<Rows> lists;
    std::vector<Pass> passes;
    std::vector<float> shares;
    for (const std::size_t member : member_at_) {
      const auto& [positions, stream, updates, clears] = batches[member];
      lists.push_back({members_[member].data, positions, stream});
      passes.push_back({true, stream});
      std::ranges::copy(row_weights(members_[member], positions), std::back_inserter(shares));
    }
    const Tensor weights = send_to_device(batch_tensor(shares, {}), device_);
    const Tensor targets = training_targets(training_, lists, device_);
    const std::vector<double> penalty = penalties(parameters_, width());
    const Tensor scores =
        forward(input_tensor(lists, 0, training_.graph.inputs[0].shape, device_), passes);
    const Tensor losses = losses_of(targets, scores);
    std::vector<Tensor> gradients = gradients_of(losses, weights, trainable_);
    add_penalty_gradients(parameters_, gradients);
    updater_.step(std::move(gradients), recipe.schedule.at(epochs_done),
                  recipe.momentum_schedule.at(epochs_done));
    const std::vector<float> sums =
        to_floats((losses.detach() * weights).view({width(), -1}).sum(1));
    std::vector<double> result(members_.size());
    for (std::size_t i = 0; i < result.size(); ++i)
      result[i] = sums[place_of(i)] + penalty[place_of(i)];
    return result;
  }

  double penalty(std::size_t member) const override {
    return penalties(parameters_, width())[place_of(member)];
  }

  bool weights_are_finite(std::size_t member) const override {
    return std::ranges::all_of(parameters_, [&](const Parameter& parameter) {
      return is_finite(parameter.value.detach()[place_of(member)]);
    });
  }

  Weights weights(std::size_t member) const override {
    Weights all;
    for (const auto& [name, spec, value] : parameters_)
      all[name] = Array(spec.shape, to_floats(value.detach()[place_of(member)]));
    return all;
  }

  Outcomes evaluate(std::size_t member, const DataView& data) override {
    return Network(training_.graph, weights(member), device_)
        .evaluate(data, training_.task, training_.recipe.loss);
  }

 private:
  std::int64_t width() const { return std::ssize(member_at_); }
  std::int64_t place_of(std::size_t member) const {
    return static_cast<std::int64_t>(members_[member].replicate.value_or(0)) % width();
  }

  std::vector<Parameter> stacked_parameters() {
    std::vector<Weights> starts;
    starts.reserve(members_.size());
    for (const Training& member : members_) {
      member_at_[place_of(starts.size())] = starts.size();
      starts.push_back(first_weights(member));
    }
    std::vector<Parameter> stacked = network_.parameters();
    for (auto& [name, spec, value] : stacked) {
      std::vector<Tensor> places;
      places.reserve(member_at_.size());
      for (const std::size_t member : member_at_)
        places.push_back(to_tensor(starts[member].at(name), {}));
      value = to_device(at::stack(places), device_).set_requires_grad(spec.trainable);
    }
    return stacked;
  }

  Tensor forward(Tensor x, std::span<const Pass> passes) const {
    auto next = parameters_.begin();
    for (const NetworkNode& node : network_.nodes_before_output()) {
      std::vector<Tensor> own;
      while (own.size() < node.parameters.size()) own.push_back((next++)->value);
      if (own.empty()) {
        x = without_parameters(node, x, passes);
      } else {
        x = node.layer.type == "dense" ? stacked_dense(x, own) : stacked_convolution(node, x, own);
      }
    }
    return x;
  }

  Tensor without_parameters(const NetworkNode& node, const Tensor& x,
                            std::span<const Pass> passes) const {
    if (node.inference_only || draws_nothing(node.layer)) return node.apply(x, {});
    if (node.is_plain_dropout()) {
      return x * hashed_masks(passes, node.layer.name, node.layer.get<double>("rate"), x,
                              node.output_shape);
    }
    std::vector<Tensor> places = x.chunk(width());
    for (std::size_t i = 0; i < places.size(); ++i) places[i] = node.apply(places[i], passes[i]);
    return at::cat(places);
  }

  Tensor losses_of(const Tensor& targets, const Tensor& scores) const {
    const Loss& loss = training_.recipe.loss;
    return row_losses(loss, training_.task, targets, network_.output_of(scores, &loss));
  }

  std::span<const Training> members_;
  const Training& training_;
  Device device_;
  /// A place without a member repeats the first member.
  std::vector<std::size_t> member_at_;
  /// Only the network's nodes are used; the stack has parameters of its own.
  Network network_;
  std::vector<Parameter> parameters_;
  std::vector<Tensor> trainable_;
  Updater updater_;
};

/// Returns whether a stacked step would couple the instances: through a gradient norm, a shared
/// learning rate, or a hinge loss, which inspects all the targets.
bool couples_instances(const Training& training) {
  const Recipe& recipe = training.recipe;
  return recipe.clipping.kind.ends_with("norm") || recipe.plateau.monitor != "none" ||
         (recipe.loss.name.ends_with("hinge") && !training.task.is_classification());
}

/// Returns whether the training uses a feature that only SingleInstance implements.
bool needs_single_instance(const Training& training) {
  const auto is_constrained = [](const GraphParameter& parameter) {
    return parameter.spec.constraint.kind != Constraint::Kind::none;
  };
  return training.recipe.optimizer.ema.momentum > 0 || training.recipe.accumulation.batches > 1 ||
         ActivityPenalties(training.graph).any() || output_shape(training.graph).size() > 1 ||
         std::ranges::any_of(parameters_of(training.graph), is_constrained);
}

}  // namespace

std::size_t stack_width(const Training& training, const Device& device) {
  const auto merges = [](const Layer& layer) { return layer.inputs.size() > 1; };
  // Augmentation runs on the host, where separate instances have a thread each.
  if (!device.uses_gpu_path() || !training.replicate || training.activation_budget ||
      training.data.augmentation || couples_instances(training) ||
      needs_single_instance(training) || std::ranges::any_of(training.graph.layers, merges))
    return 1;
  const ComputeScope scope;
  const Network network(training.graph, first_weights(training), {});
  if (!network.is_sequential()) return 1;
  const std::size_t batch =
      std::min(static_cast<std::size_t>(training.recipe.batch_size), training.data.size());
  const std::size_t values =
      (batch * network.values_per_row()) + (4 * parameter_count(training.graph));
  return std::clamp<std::size_t>(most_stacked_values / values, 1, widest_stack);
}

std::unique_ptr<InstanceGroup> make_stack(std::span<const Training> members, std::size_t width,
                                          const Device& device) {
  return std::make_unique<Stack>(members, width, device);
}

}  // namespace deepassay::engine
