#include "engine/network/layers/recurrent.hpp"

#include <ATen/ops/addmm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/gru.h>
#include <ATen/ops/lstm.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

namespace deepassay::engine {
namespace {

using Cell = Recurrence::Cell;
using States = std::vector<Tensor>;

/// Applies a layer's RecurrentTap, if it has one, which disturbs a gate or state at a time step.
class Tapping {
 public:
  explicit Tapping(const std::optional<RecurrentTap>& tap) : tap_(tap ? &*tap : nullptr) {}

  Tensor gate(int index, const Tensor& output) const {
    return tap_ != nullptr && tap_->hits(index, step_) ? disturb(output) : output;
  }

  void end_step(const States& before, States& after) {
    if (tap_ == nullptr) return;
    if (step_ == tap_->earlier_step) earlier_ = before;
    for (std::size_t i = 0; tap_->hits(RecurrentTap::all, step_) && i < after.size(); ++i)
      after[i] = tap_->action == RecurrentTap::Action::reset ? earlier_[i] : disturb(after[i]);
    ++step_;
  }

 private:
  Tensor disturb(const Tensor& values) const {
    if (tap_->action == RecurrentTap::Action::clear) return at::zeros_like(values);
    // States mostly lie between -1 and 1, so two decimals lose precision but keep the signal.
    if (tap_->action == RecurrentTap::Action::round) return (values * 100).round() / 100;
    return values * to_tensor(Array({values.size(1)}, tap_->factors), {}).to(values.device());
  }

  const RecurrentTap* tap_;
  std::int64_t step_ = 0;
  States earlier_;
};

Tensor gru_step(const Recurrence& layer, const Tensor& projected, const Tensor& state,
                const Tensor& dropped, const Tapping& tapping) {
  const std::int64_t units = state.size(1);
  const std::vector<Tensor> x = projected.split({2 * units, units}, 1);
  Tensor recurrent = dropped.mm(layer.reset_after ? layer.recurrent_kernel
                                                  : layer.recurrent_kernel.narrow(1, 0, 2 * units));
  if (layer.recurrent_bias.defined()) recurrent = recurrent + layer.recurrent_bias;
  const std::vector<Tensor> h = recurrent.split(2 * units, 1);
  const std::vector<Tensor> gates = layer.gate(x[0] + h[0]).chunk(2, 1);
  const Tensor reset = tapping.gate(1, gates[1]);
  const Tensor candidate = layer.activation(
      layer.reset_after
          ? x[1].addcmul(reset, h[1])
          : at::addmm(x[1], reset * dropped, layer.recurrent_kernel.narrow(1, 2 * units, units)));
  return tapping.gate(2, candidate).lerp(state, tapping.gate(0, gates[0]));
}

States step(const Recurrence& layer, const Tensor& projected, const States& states,
            const Tapping& tapping) {
  const Tensor state = layer.state_dropout.defined() ? states[0] * layer.state_dropout : states[0];
  if (layer.cell == Cell::gru) return {gru_step(layer, projected, states[0], state, tapping)};
  const Tensor sum = at::addmm(projected, state, layer.recurrent_kernel);
  if (layer.cell == Cell::simple) return {layer.activation(sum)};
  const std::vector<Tensor> parts = sum.chunk(4, 1);
  const auto gate = [&](int index) {
    return tapping.gate(index, (index == 2 ? layer.activation : layer.gate)(parts[index]));
  };
  const Tensor cell = (gate(1) * states[1]).addcmul(gate(0), gate(2));
  return {gate(3) * layer.activation(cell), cell};
}

Tensor run_fused_lstm(const Recurrence& layer, const Tensor& x, States& states) {
  const Tensor bias =
      layer.bias.defined() ? layer.bias : layer.kernel.new_zeros(layer.kernel.size(1));
  // cuDNN takes only contiguous states.
  const auto [outputs, state, cell] =
      at::lstm(x, {states[0].contiguous().unsqueeze(0), states[1].contiguous().unsqueeze(0)},
               {layer.kernel.t().contiguous(), layer.recurrent_kernel.t().contiguous(), bias,
                at::zeros_like(bias)},
               true, 1, 0, c10::GradMode::is_enabled(), false, true);
  states = {state.squeeze(0), cell.squeeze(0)};
  return outputs;
}

Tensor run_fused_gru(const Recurrence& layer, const Tensor& x, States& states) {
  // LibTorch has the reset gate before the update gate, and the gates along the first axis.
  const auto reordered = [&](const Tensor& weights) {
    if (!weights.defined()) return layer.kernel.new_zeros(layer.kernel.size(1));
    const std::vector<Tensor> gates = weights.transpose(0, -1).chunk(3);
    return at::cat({gates[1], gates[0], gates[2]}).contiguous();
  };
  const auto [outputs, state] = at::gru(x, states[0].contiguous().unsqueeze(0),
                                        {reordered(layer.kernel), reordered(layer.recurrent_kernel),
                                         reordered(layer.bias), reordered(layer.recurrent_bias)},
                                        true, 1, 0, c10::GradMode::is_enabled(), false, true);
  states = {state.squeeze(0)};
  return outputs;
}

class RecurrentLayer {
 public:
  RecurrentLayer(const LayerContext& context, const Device& device)
      : layer_(context.layer),
        merge_(layer_.get<std::string>("bidirectional")),
        sequences_(layer_.get<bool>("return_sequences")) {
    const auto activation = layer_.get<std::string>("activation");
    const std::string gate = layer_.fields.value("recurrent_activation", "sigmoid");
    if (layer_.type != "lstm") form_.cell = layer_.type == "gru" ? Cell::gru : Cell::simple;
    form_.activation = activation_function(activation);
    form_.gate = activation_function(gate);
    form_.reset_after = layer_.fields.value("reset_after", false);
    form_.may_fuse = !device.general_path && activation == "tanh" && gate == "sigmoid";
    if (layer_.fields.contains(RecurrentTap::field))
      form_.tap = layer_.get<RecurrentTap>(RecurrentTap::field);
    form_.zero_masked_outputs =
        layer_.get<bool>("zero_output_for_mask") || (merge_ != "no" && sequences_);
  }

  Tensor operator()(const LayerArguments& in) const {
    Tensor forward = run(in, 0);
    if (merge_ == "no") return forward;
    const Tensor backward = sequences_ ? run(in, 1).flip(1) : run(in, 1);
    if (merge_ == "concat") return at::cat({forward, backward}, -1);
    if (merge_ == "mul") return forward * backward;
    return merge_ == "sum" ? forward + backward : (forward + backward) / 2;
  }

 private:
  Recurrence with_weights(const LayerArguments& in, std::size_t direction) const {
    const std::size_t count = in.parameters.size() / (merge_ == "no" ? 1 : 2);
    const std::span<const Tensor> own = in.parameters.subspan(direction * count, count);
    Recurrence recurrence = form_;
    recurrence.kernel = own[0];
    recurrence.recurrent_kernel = own[1];
    if (count > 2) recurrence.bias = form_.reset_after ? own[2][0] : own[2];
    if (count > 2 && form_.reset_after) recurrence.recurrent_bias = own[2][1];
    return recurrence;
  }

  States first_states(const LayerArguments& in, std::size_t direction) const {
    const std::size_t count = form_.cell == Cell::lstm ? 2 : 1;
    States states;
    for (std::size_t i = direction * count; i < (direction + 1) * count; ++i) {
      const std::optional<std::size_t> given = layer_.input_for("state_" + std::to_string(i));
      if (given) states.push_back(in.inputs[*given]);
    }
    return states;
  }

  Tensor run(const LayerArguments& in, std::size_t direction) const {
    const bool backwards = layer_.get<bool>("go_backwards") != (direction == 1);
    const auto in_order = [&](const Tensor& steps) { return backwards ? steps.flip(1) : steps; };
    Recurrence recurrence = with_weights(in, direction);
    Tensor x = in_order(in.inputs[0]);
    if (const auto mask = layer_.input_for("mask")) recurrence.mask = in_order(in.inputs[*mask]);
    // One mask serves all steps.
    const auto dropout = [&](const char* field, const Shape& shape) {
      const auto rate = layer_.get<double>(field);
      if (!in.pass.training || rate == 0) return Tensor();
      return dropout_mask(in.pass, layer_.name + field + std::to_string(direction), x, shape, rate);
    };
    if (const Tensor kept = dropout("dropout", {1, x.size(2)}); kept.defined()) x = x * kept;
    recurrence.state_dropout = dropout("recurrent_dropout", {layer_.get<std::int64_t>("units")});
    States states = first_states(in, direction);
    const Tensor outputs = recurrence.run(x, states);
    in.further.insert(in.further.end(), states.begin(), states.end());
    return sequences_ ? outputs : outputs.select(1, -1);
  }

  Layer layer_;
  std::string merge_;
  bool sequences_;
  Recurrence form_;
};

Operation make_recurrent(const LayerContext& context, const Device& device) {
  return RecurrentLayer(context, device);
}

}  // namespace

Tensor Recurrence::run(const Tensor& x, std::vector<Tensor>& states) const {
  const Tensor zeros = x.new_zeros({x.size(0), recurrent_kernel.size(0)});
  states.resize(cell == Cell::lstm ? 2 : 1, zeros);
  const bool masked = mask.defined() && !mask.all().item<bool>();
  if (may_fuse && !masked && !state_dropout.defined() && !tap) {
    if (cell == Cell::lstm) return run_fused_lstm(*this, x, states);
    if (cell == Cell::gru && reset_after && x.is_cuda()) return run_fused_gru(*this, x, states);
  }

  Tensor projected = x.transpose(0, 1).matmul(kernel);
  if (bias.defined()) projected = projected + bias;
  const Tensor kept = masked ? (mask != 0).t().unsqueeze(2) : Tensor();
  std::vector<Tensor> outputs;
  Tapping tapping(tap);
  for (const Tensor& input : projected.unbind(0)) {
    States next = step(*this, input, states, tapping);
    tapping.end_step(states, next);
    Tensor output = next[0];
    if (masked) {
      const Tensor keep = kept[std::ssize(outputs)];
      output = output.where(keep, zero_masked_outputs || outputs.empty() ? zeros : outputs.back());
      for (std::size_t i = 0; i < next.size(); ++i) next[i] = next[i].where(keep, states[i]);
    }
    outputs.push_back(output);
    states = std::move(next);
  }
  return at::stack(outputs, 1);
}

Implementations recurrent_layers() {
  return {{"lstm", make_recurrent}, {"gru", make_recurrent}, {"simple_rnn", make_recurrent}};
}

}  // namespace deepassay::engine
