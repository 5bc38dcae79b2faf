#include "importers/operator_layer.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "engine/operators.hpp"

namespace deepassay {
namespace {

using Source = Operand::Source;

/// Constants up to this size, which covers shapes and axis lists, are stored in the layer's fields.
/// Larger ones are stored with the weights, to keep the graph's JSON small.
constexpr std::size_t max_literal_values = 64;

bool floats_hold(const Array& array) {
  return array.dtype() == DType::f32 || array.dtype() == DType::f64 ||
         std::ranges::all_of(array.to_floats(), [](float x) { return std::abs(x) <= 0x1p24F; });
}

Operand describe(const NewOperand& given, bool must_be_constant) {
  if (!given.constant)
    return given.input.empty() ? Operand{} : Operand{Source::input, given.dtype, given.shape};
  const Array& values = *given.constant;
  const bool is_large = values.size() > max_literal_values && floats_hold(values);
  if (!must_be_constant && (is_large || !given.initializer.is_null()))
    return {Source::parameter, values.dtype(), values.shape(), {}, given.initializer};
  return {Source::literal, values.dtype(), values.shape(),
          Array::from_bytes(values.dtype(), values.shape(), std::string(values.bytes()))};
}

}  // namespace

Names add_operator_layer(GraphBuilder& builder, Weights& weights, const std::string& name,
                         const OperatorCall& call, const std::vector<NewOperand>& operands,
                         const std::vector<Shape>& outputs) {
  const std::vector<std::size_t> constant = engine::constant_operands(call.name);
  OperatorFields fields{call, {}, outputs};
  Names inputs;
  for (const NewOperand& operand : operands) {
    const bool must_be_constant = std::ranges::count(constant, fields.operands.size()) > 0;
    if (must_be_constant && !operand.input.empty()) {
      throw InputError("its operand {} is computed from the input, and must be a constant here",
                       fields.operands.size());
    }
    if (!operand.input.empty()) inputs.push_back(operand.input);
    fields.operands.push_back(describe(operand, must_be_constant));
  }
  const GraphBuilder::Added added = builder.add({{name, "operator", inputs, fields.to_fields()}});
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::optional<Array>& values = operands[i].constant;
    if (values && fields.operands[i].source == Source::parameter)
      weights[added.name + "/" + OperatorFields::parameter_name(i)] = *values;
  }
  return added.outputs;
}

}  // namespace deepassay
