// This file defines the recurrent, attention and masking layers.
#include "model/layers/types.hpp"

namespace deepassay {
namespace {

using enum Field::Kind;

std::vector<ParameterSpec> cell_parameters(const LayerContext& context, const std::string& prefix) {
  Layer layer = context.layer;
  if (!prefix.empty()) layer.fields.update(context.layer.fields.at("backward"));
  const auto units = layer.get<std::int64_t>("units");
  std::int64_t width = units;
  if (layer.type != "simple_rnn") width *= layer.type == "lstm" ? 4 : 3;
  std::vector parameters{
      parameter(layer, prefix + "kernel", {context.inputs[0][1], width}, "kernel"),
      parameter(layer, prefix + "recurrent_kernel", {units, width}, "recurrent")};
  if (layer.get<bool>("use_bias")) {
    const Shape shape = layer.fields.value("reset_after", false) ? Shape{2, width} : Shape{width};
    parameters.push_back(parameter(layer, prefix + "bias", shape, "bias"));
    parameters.back().unit_forget_bias = layer.fields.value("unit_forget_bias", false);
  }
  return parameters;
}

/// The further outputs are the last states: of the forward direction, then of the backward one.
LayerPlan plan_recurrent(const LayerContext& context) {
  require_rank(context, 2, "[steps, features]");
  const Layer& layer = context.layer;
  const auto units = layer.get<std::int64_t>("units");
  const auto merge = layer.get<std::string>("bidirectional");
  LayerPlan plan{{merge == "concat" ? 2 * units : units}, cell_parameters(context, "")};
  if (layer.get<bool>("return_sequences"))
    plan.output.insert(plan.output.begin(), context.inputs[0][0]);
  if (merge != "no") {
    for (const ParameterSpec& spec : cell_parameters(context, "backward_"))
      plan.parameters.push_back(spec);
  }
  const std::size_t states = std::size_t{layer.type == "lstm" ? 2U : 1U} * (merge == "no" ? 1 : 2);
  plan.further_outputs.assign(states, {units});
  context.require_shape("mask", {context.inputs[0][0]});
  for (std::size_t i = 0; i < states; ++i)
    context.require_shape(fmt::format("state_{}", i), {units});
  return plan;
}

/// `backward` holds the initialisers, regularisers and constraints in which that direction differs.
LayerType recurrent_type(std::string name, std::string_view meaning, const FieldList& own) {
  const FieldList usual{{"units", count},
                        {"return_sequences", flag, false},
                        {"bidirectional", word, "no", {"no", "concat", "sum", "mul", "ave"}},
                        {"go_backwards", flag, false},
                        {"zero_output_for_mask", flag, false},
                        {"activation", activation, "tanh"},
                        {"dropout", fraction, 0.0},
                        {"recurrent_dropout", fraction, 0.0},
                        initializer_field("recurrent_initializer", "orthogonal"),
                        regularizer_field("recurrent_regularizer"),
                        constraint_field("recurrent_constraint")};
  return {.name = std::move(name),
          .meaning = meaning,
          .fields = usual + own + kernel_fields() + late({{"backward", document, Json::object()}}),
          .plan = plan_recurrent,
          .traits = {.recurrent = true},
          .masking = Masking::reads,
          .roles = {"mask", "state_0", "state_1", "state_2", "state_3"}};
}

void check_attention_inputs(const LayerContext& context, const Shape& key) {
  const std::int64_t queries = context.inputs[0][0];
  const std::int64_t keys = context.inputs[1][0];
  if (key[0] != keys) throw InputError("its keys and values differ in number");
  context.require_shape("query_mask", {queries});
  context.require_shape("value_mask", {keys});
  context.require_shape("key_mask", {keys});
  const std::optional<std::size_t> mask = context.layer.input_for("attention_mask");
  if (mask && context.inputs[*mask] != Shape{1, keys})
    context.require_shape("attention_mask", {queries, keys});
}

/// The further output is the attention scores.
LayerPlan plan_attention(const LayerContext& context) {
  const Layer& layer = context.layer;
  for (std::size_t i = 0; i < layer.operand_count(); ++i) {
    if (context.inputs[i].size() == 2) continue;
    throw InputError("it needs inputs of [steps, features], but gets {}",
                     to_text(context.inputs[i]));
  }
  const Shape& query = context.inputs[0];
  const Shape& value = context.inputs[1];
  const Shape& key = context.inputs[layer.operand_count() - 1];
  check_attention_inputs(context, key);
  const auto heads = layer.get<std::int64_t>("num_heads");
  const auto key_width = layer.get<std::int64_t>("key_dim");
  const auto value_width = layer.get<std::int64_t>("value_dim");
  auto width = layer.get<Shape>("output_shape");
  if (width.empty()) width = {query[1]};
  if (width.size() != 1) throw InputError("its output_shape must be one number");

  LayerPlan plan{.output = {query[0], width[0]}, .further_outputs = {{heads, query[0], value[0]}}};
  const auto project = [&](const std::string& name, const Shape& kernel, const Shape& bias) {
    plan.parameters.push_back(parameter(layer, name + "_kernel", kernel, "kernel"));
    if (layer.get<bool>("use_bias"))
      plan.parameters.push_back(parameter(layer, name + "_bias", bias, "bias"));
  };
  project("query", {query[1], heads, key_width}, {heads, key_width});
  project("key", {key[1], heads, key_width}, {heads, key_width});
  project("value", {value[1], heads, value_width}, {heads, value_width});
  project("output", {heads, value_width, width[0]}, width);
  return plan;
}

LayerPlan plan_mask(const LayerContext& context) {
  Shape output = context.inputs[0];
  if (context.layer.get<bool>("any_feature")) output.pop_back();
  return {output};
}

}  // namespace

std::vector<LayerType> sequence_types() {
  const Field gates{"recurrent_activation", activation, "sigmoid"};
  return {
      recurrent_type("lstm", "Long short-term memory", {gates, {"unit_forget_bias", flag, true}}),
      recurrent_type("gru", "Gated recurrent units", {gates, {"reset_after", flag, true}}),
      recurrent_type("simple_rnn", "A fully connected recurrent layer", {}),
      {.name = "multi_head_attention",
       .meaning = "Attention; its inputs are the query, the value and, if it differs, the key",
       .fields = FieldList{{"num_heads", count},
                           {"key_dim", count},
                           {"value_dim", count, "=key_dim"},
                           {"output_shape", integers, Json::array()},
                           {"dropout", fraction, 0.0},
                           {"use_causal_mask", flag, false},
                           {"unattended", word, "mean", {"mean", "zero", "keras_2"}}} +
                 kernel_fields(),
       .plan = plan_attention,
       .least_inputs = 2,
       .most_inputs = 3,
       .masking = Masking::reads,
       .roles = {"query_mask", "value_mask", "key_mask", "attention_mask"}},
      {"masking",
       "Zeroes the steps that hold only `mask_value`, and marks them as padding",
       {{"mask_value", number, 0.0}},
       keep_shape},
      {"mask",
       "1 where the input, or `any_feature` of a step, is not `mask_value`; added where needed",
       {{"mask_value", number, 0.0}, {"any_feature", flag, false}},
       plan_mask},
  };
}

}  // namespace deepassay
