// This file defines the layers that multiply by a matrix, or look up rows in one.
#include "model/layers/types.hpp"

namespace deepassay {
namespace {

using enum Field::Kind;

LayerPlan plan_dense(const LayerContext& context) {
  const Layer& layer = context.layer;
  const auto units = layer.get<std::int64_t>("units");
  Shape output = context.inputs[0];
  output.at(output.size() - 1) = units;
  return {output,
          with_bias(layer, {parameter(layer, "kernel", {context.inputs[0].back(), units})}, units)};
}

LayerPlan plan_embedding(const LayerContext& context) {
  const auto width = context.layer.get<std::int64_t>("output_dim");
  Shape output = context.inputs[0];
  output.push_back(width);
  return {output,
          {parameter(context.layer, "embeddings",
                     {context.layer.get<std::int64_t>("input_dim"), width})}};
}

}  // namespace

std::vector<LayerType> dense_types() {
  return {
      {.name = "dense",
       .meaning = "Fully connected, over the last axis",
       .fields = FieldList{{"units", count}} + kernel_fields(),
       .plan = plan_dense,
       .has_activation = true,
       .traits = {.dense = true},
       .masking = Masking::passes},
      {.name = "embedding",
       .meaning = "A vector for each id from 0 to `input_dim` - 1; `mask_zero` marks 0 as padding",
       .fields = {{"input_dim", count},
                  {"output_dim", count},
                  {"mask_zero", flag, false},
                  initializer_field("embeddings_initializer", "random_uniform"),
                  regularizer_field("embeddings_regularizer"),
                  constraint_field("embeddings_constraint")},
       .plan = plan_embedding,
       .takes_scalars = true},
  };
}

}  // namespace deepassay
