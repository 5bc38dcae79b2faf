// This file plans recurrent layers and Keras' attention.
#include <cmath>

#include "engine/network/plan/planner.hpp"
#include "model/tap.hpp"

namespace deepassay::engine {
namespace {

bool suits_recurrent_stage(const Planner& planner, const NetworkNode& node) {
  const Layer& layer = node.layer;
  if (layer.type != "lstm" && (layer.type != "gru" || !layer.get<bool>("reset_after")))
    return false;
  const bool drops = planner.for_training() && !node.inference_only &&
                     layer.get<double>("dropout") + layer.get<double>("recurrent_dropout") > 0;
  const Json& merge = layer.fields.at("bidirectional");
  return layer.fields.at("activation") == "tanh" &&
         layer.fields.at("recurrent_activation") == "sigmoid" && !drops &&
         (merge == "no" || merge == "concat") && !layer.fields.contains(RecurrentTap::field) &&
         (layer.roles.empty() || layer.roles == Names{"mask"});
}

/// Plans one direction and defines its last states. Returns its part of the layer's output.
View plan_direction(Planner& planner, const NetworkNode& node,
                    const std::vector<std::size_t>& slots, std::size_t direction) {
  const Layer& layer = node.layer;
  const auto units = layer.get<std::int64_t>("units");
  const auto gives_sequences = layer.get<bool>("return_sequences");
  const auto has_bias = layer.get<bool>("use_bias");
  const RecurrentSettings settings{
      .is_lstm = layer.type == "lstm",
      .features = static_cast<std::size_t>(node.input_shapes[0][1]),
      .units = static_cast<std::size_t>(units),
      .reads_backwards = layer.get<bool>("go_backwards") != (direction == 1),
      .writes_backwards = direction == 1 && gives_sequences,
      .zero_masked_outputs = layer.get<bool>("zero_output_for_mask") ||
                             (layer.fields.at("bidirectional") != "no" && gives_sequences),
      .for_training = planner.for_training()};
  const std::span own = std::span(node.parameters).subspan(direction * (has_bias ? 3 : 2));
  StageParameters of_input = planner.parameters(own[0], has_bias ? own[2] : Tensor(), slots[0]);
  StageParameters of_state = planner.parameters(own[1], {}, slots[0]);
  of_state.passes_gradient_on = planner.for_training();
  if (!settings.is_lstm) {
    // A GRU's bias has one row for the input and one for the state.
    const auto halve = [](auto& first, auto& second) {
      second = first.subspan(first.size() / 2);
      first = first.first(second.size());
    };
    halve(of_input.bias, of_state.bias);
    halve(of_input.bias_gradient, of_state.bias_gradient);
  }
  const std::int64_t steps = node.input_shapes[0][0];
  const std::size_t states = settings.is_lstm ? 2 : 1;
  std::vector<Shape> shapes{{steps, units}};
  shapes.resize(1 + states, {units});
  const std::vector<View> outputs =
      planner.append(recurrent_stage(settings, of_input, of_state), slots, shapes);
  for (std::size_t i = 1; i <= states; ++i)
    planner.define(node, outputs[i], (direction * states) + i);
  return gives_sequences ? outputs[0]
                         : planner.reshaped(outputs[0].sliced(0, steps - 1, 1), {units});
}

void plan_recurrent(Planner& planner, const NetworkNode& node) {
  std::vector<std::size_t> slots;
  slots.reserve(node.inputs.size());
  for (std::size_t i = 0; i < node.inputs.size(); ++i)
    slots.push_back(planner.slot_of(planner.input(node, i)));
  View output = plan_direction(planner, node, slots, 0);
  if (node.layer.fields.at("bidirectional") == "concat") {
    const std::size_t forwards = planner.slot_of(output);
    const std::size_t backwards = planner.slot_of(plan_direction(planner, node, slots, 1));
    output = planner.append(concatenation_stage(element_count(output.shape) / output.shape.back()),
                            {forwards, backwards}, {node.output_shape})[0];
  }
  planner.define(node, output);
}

void plan_multi_head_attention(Planner& planner, const NetworkNode& node) {
  const Layer& layer = node.layer;
  const std::size_t each = node.parameters.size() / 4;
  const auto project = [&](const View& view, std::size_t projection, const Shape& shape) {
    const std::size_t slot = planner.slot_of(view);
    const StageParameters parameters =
        planner.parameters(node.parameters[projection * each],
                           each == 2 ? node.parameters[(projection * each) + 1] : Tensor(), slot);
    return planner.append(dense_stage(view.shape[1], view.shape[0], parameters), slot, shape);
  };
  const auto heads = layer.get<std::int64_t>("num_heads");
  const auto by_head = [&](std::size_t input, std::size_t projection, const char* width) {
    const View& view = planner.input(node, input);
    return project(view, projection, {view.shape[0], heads, layer.get<std::int64_t>(width)})
        .permuted({1, 0, 2});
  };
  const bool drops = planner.for_training() && !node.inference_only;
  const AttentionSettings settings{.queries = by_head(0, 0, "key_dim"),
                                   .keys = by_head(node.inputs.size() - 1, 1, "key_dim"),
                                   .values = by_head(1, 2, "value_dim"),
                                   .scale = 1 / std::sqrt(layer.get<float>("key_dim")),
                                   .is_causal = layer.get<bool>("use_causal_mask"),
                                   .dropout_layer = layer.name,
                                   .dropout_rate = drops ? layer.get<double>("dropout") : 0};
  const View attended = planner.append(
      attention_stage(settings), {settings.queries.slot, settings.keys.slot, settings.values.slot},
      {{node.output_shape[0], heads * layer.get<std::int64_t>("value_dim")}})[0];
  planner.define(node, project(attended, 3, node.output_shape));
}

}  // namespace

bool plan_sequence_layer(Planner& planner, const NetworkNode& node) {
  if (suits_recurrent_stage(planner, node)) {
    plan_recurrent(planner, node);
    return true;
  }
  if (node.layer.type != "multi_head_attention" || !node.layer.roles.empty() ||
      planner.is_read(node, 1))
    return false;
  plan_multi_head_attention(planner, node);
  return true;
}

}  // namespace deepassay::engine
