#include "model/layers/operator.hpp"

#include "model/graph.hpp"
#include "model/layers/types.hpp"

namespace deepassay {
namespace {

using enum Field::Kind;
using Source = Operand::Source;

Json literal_values(const Array& values) {
  return visit_dtype(values.dtype(), [&]<class T>(T /*zero*/) {
    Json list = Json::array();
    for (const T value : values.values<T>()) {
      list.push_back(std::is_integral_v<T> ? Json(value) : json_number(static_cast<double>(value)));
    }
    return list;
  });
}

Array literal_array(const Json& list, DType dtype, const Shape& shape) {
  if (!list.is_array() || list.size() != element_count(shape))
    throw InputError("a literal does not fill its shape {}", to_text(shape));
  return visit_dtype(dtype, [&]<class T>(T /*zero*/) {
    std::vector<T> values;
    for (const Json& value : list) {
      if constexpr (std::is_integral_v<T>) {
        if (!value.is_number_integer()) throw InputError("a literal is not a whole number");
        values.push_back(value.get<T>());
      } else {
        values.push_back(static_cast<T>(number_from(value)));
      }
    }
    return Array(shape, std::move(values));
  });
}

Shape read_shape(const Json& list) {
  Shape shape;
  for (const Json& length : list) {
    if (!length.is_number_integer() || length < 0) throw InputError("a shape is damaged");
    shape.push_back(length.get<std::int64_t>());
  }
  check_size(shape, max_parameters, "operand");
  return shape;
}

Operand read_operand(const Json& json) {
  if (json.is_null()) return {};
  const std::optional<DType> dtype = dtype_from_code(json.at("type").get<std::string>());
  if (!dtype) throw InputError("an operand has the unknown type {}", to_text(json.at("type")));
  Operand operand{Source::input, *dtype, read_shape(json.at("shape"))};
  if (json.contains("values")) {
    operand.source = Source::literal;
    operand.values = literal_array(json.at("values"), *dtype, operand.shape);
  } else if (json.contains("initializer")) {
    operand.source = Source::parameter;
    operand.initializer = json.at("initializer");
  }
  return operand;
}

LayerPlan plan_operator(const LayerContext& context) {
  const OperatorFields fields = OperatorFields::of(context.layer);
  LayerPlan plan{.output = fields.outputs[0],
                 .further_outputs = {fields.outputs.begin() + 1, fields.outputs.end()}};
  std::size_t used = 0;
  for (std::size_t i = 0; i < fields.operands.size(); ++i) {
    const Operand& operand = fields.operands[i];
    if (operand.source == Source::input &&
        (used == context.inputs.size() ||
         element_count(context.inputs[used]) != element_count(operand.shape))) {
      throw InputError("it has no input for its operand of shape {}", to_text(operand.shape));
    }
    if (operand.source == Source::input) ++used;
    if (operand.source != Source::parameter) continue;
    ParameterSpec spec{OperatorFields::parameter_name(i), operand.shape};
    spec.trainable = !operand.initializer.is_null();
    spec.initializer = spec.trainable ? resolve_initializer(operand.initializer, operand.shape)
                                      : Initializer{Initializer::Kind::kept};
    plan.parameters.push_back(spec);
  }
  return plan;
}

}  // namespace

OperatorFields OperatorFields::of(const Layer& layer) {
  try {
    const Json& name = layer.fields.at("operator");
    const Json& opset = layer.fields.at("opset");
    OperatorFields fields{
        {name.get<std::string>(), opset.get<std::int64_t>(), layer.fields.at("attributes")}};
    for (const Json& operand : layer.fields.at("operands"))
      fields.operands.push_back(read_operand(operand));
    for (const Json& output : layer.fields.at("outputs"))
      fields.outputs.push_back(read_shape(output));
    fields.call.output_count = fields.outputs.size();
    if (fields.outputs.empty()) throw InputError("it has no output");
    return fields;
  } catch (const Json::exception& error) {
    throw InputError("its description is damaged ({})", error.what());
  }
}

Json OperatorFields::to_fields() const {
  Json listed = Json::array();
  for (const Operand& operand : operands) {
    Json& json = listed.emplace_back();
    if (operand.source == Source::absent) continue;
    json = {{"type", dtype_code(operand.dtype)}, {"shape", operand.shape}};
    if (operand.source == Source::literal) json["values"] = literal_values(operand.values);
    if (operand.source == Source::parameter) json["initializer"] = operand.initializer;
  }
  return {{"operator", call.name},
          {"opset", call.opset},
          {"attributes", call.attributes},
          {"operands", listed},
          {"outputs", outputs}};
}

std::string OperatorFields::parameter_name(std::size_t operand) {
  return fmt::format("operand_{}", operand);
}

std::vector<LayerType> operator_types() {
  return {{.name = "operator",
           .meaning = "One ONNX operator, on each sample alone; only model files have it",
           .fields = {{"operator", document},
                      {"opset", count},
                      {"attributes", document},
                      {"operands", document},
                      {"outputs", document}},
           .plan = plan_operator,
           .most_inputs = any_number,
           .takes_scalars = true}};
}

}  // namespace deepassay
