#include "model/layers/types.hpp"

namespace deepassay {

FieldList operator+(FieldList fields, const FieldList& more) {
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

FieldList late(FieldList fields) {
  for (Field& field : fields) field.late = true;
  return fields;
}

Field initializer_field(std::string_view name, std::string_view fallback) {
  return {name, Field::Kind::initializer, Json{{"name", fallback}}};
}

Field regularizer_field(std::string_view name) {
  return {name, Field::Kind::regularizer, Penalty{}};
}

Field constraint_field(std::string_view name) {
  return {name, Field::Kind::constraint, Json{{"name", "none"}}, {}, true};
}

FieldList layout_field() {
  return late(
      {{"data_format", Field::Kind::word, "model", {"model", "channels_last", "channels_first"}}});
}

FieldList kernel_fields() {
  return {{"use_bias", Field::Kind::flag, true},
          initializer_field("kernel_initializer", "glorot_uniform"),
          initializer_field("bias_initializer", "zeros"),
          regularizer_field("kernel_regularizer"),
          constraint_field("kernel_constraint"),
          regularizer_field("bias_regularizer"),
          constraint_field("bias_constraint")};
}

ParameterSpec parameter(const Layer& layer, const std::string& name, const Shape& shape,
                        const std::string& like) {
  const std::string& stem = like.empty() ? name : like;
  return {.name = name,
          .shape = shape,
          .initializer = resolve_initializer(layer.fields.at(stem + "_initializer"), shape),
          .penalty = layer.fields.at(stem + "_regularizer").get<Penalty>(),
          .constraint = resolve_constraint(layer.fields.at(stem + "_constraint"), shape)};
}

std::vector<ParameterSpec> with_bias(const Layer& layer, std::vector<ParameterSpec> parameters,
                                     std::int64_t length) {
  if (layer.get<bool>("use_bias")) parameters.push_back(parameter(layer, "bias", {length}));
  return parameters;
}

LayerPlan keep_shape(const LayerContext& context) { return {context.inputs[0]}; }

void require_rank(const LayerContext& context, std::size_t rank, std::string_view form) {
  if (context.inputs[0].size() == rank) return;
  throw InputError("it needs an input of {}, but gets {}", form, to_text(context.inputs[0]));
}

}  // namespace deepassay
