#include <ATen/ExpandUtils.h>
#include <ATen/ops/celu.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/hardswish.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/mish.h>
#include <ATen/ops/softplus.h>

#include <map>

#include "engine/onnx/node.hpp"

namespace deepassay::engine::onnx {
namespace {

using In = const Node&;

/// Returns the first operand, after checking that the operands' broadcast size is within the limit.
const Tensor& first(In n) {
  Shape joint;
  for (std::size_t i = 0; i < n.operands.size(); ++i) joint = at::infer_size(joint, n[i].sizes());
  require_room(joint);
  return n[0];
}

template <class Join>
Tensor fold(In n, const Join& join) {
  Tensor joint = first(n);
  for (std::size_t i = 1; i < n.operands.size(); ++i) joint = join(joint, n[i]);
  return joint;
}

Tensor sum(In n) { return fold(n, std::plus<>()); }

Tensor divide(In n) {
  if (first(n).is_floating_point()) return n[0] / n[1];
  // The division uses doubles, because an integer division can trap.
  return (n[0].to(at::kDouble) / n[1]).trunc().to(n[0].scalar_type());
}

Tensor cast(In n) {
  // The keys are the values of ONNX's TensorProto.DataType.
  static const std::map<std::int64_t, at::ScalarType> types{
      {1, at::kFloat}, {2, at::kByte}, {3, at::kChar},  {5, at::kShort},   {6, at::kInt},
      {7, at::kLong},  {9, at::kBool}, {10, at::kHalf}, {11, at::kDouble}, {16, at::kBFloat16}};
  const auto type = types.find(n.integer("to", 0));
  Node::require(type != types.end(), "a rare element type");
  const Tensor converted = n[0].to(type->second);
  return at::isReducedFloatingType(type->second) ? converted.to(at::kFloat) : converted;
}

Tensor clip(In n) {
  Tensor x = n[0];
  if (n.has_attribute("min")) x = x.clamp_min(n.number("min", 0));
  if (n.has_attribute("max")) x = x.clamp_max(n.number("max", 0));
  if (n.has(1)) x = x.maximum(n[1].reshape({}));
  return n.has(2) ? x.minimum(n[2].reshape({})) : x;
}

Tensor selu(In n) {
  return at::elu(n[0], n.number("alpha", 1.67326319217681884765625),
                 n.number("gamma", 1.05070102214813232421875));
}

Tensor is_infinite(In n) {
  const Tensor wanted = ((n[0] > 0) * n.flag("detect_positive", true)) +
                        ((n[0] < 0) * n.flag("detect_negative", true));
  return n[0].isinf().logical_and(wanted);
}

/// Dropout is the identity in inference. Its second output is a mask that keeps everything.
Tensors dropout(In n) {
  const bool training = n.has(2) && integers_of(n[2]).at(0) != 0;
  Node::require(!training || (n.has(1) && numbers_of(n[1]).at(0) == 0), "a random result");
  return {n[0], n[0].new_ones(n[0].sizes(), at::kByte)};
}

OnnxKernels arithmetic_operators() {
  return {
      {"Add", sum},
      {"Sum", sum},
      {"Sub", [](In n) { return first(n) - n[1]; }},
      {"Mul", [](In n) { return first(n) * n[1]; }},
      {"Div", divide},
      {"Pow", [](In n) { return first(n).pow(n[1]).to(n[0].scalar_type()); }},
      {"Mod", [](In n) { return n.flag("fmod") ? first(n).fmod(n[1]) : first(n).remainder(n[1]); }},
      {"Mean", [](In n) { return sum(n) / std::ssize(n.operands); }},
      {"Max", [](In n) { return fold(n, [](auto& a, auto& b) { return a.maximum(b); }); }},
      {"Min", [](In n) { return fold(n, [](auto& a, auto& b) { return a.minimum(b); }); }},
      {"Abs", [](In n) { return n[0].abs(); }},
      {"Neg", [](In n) { return n[0].neg(); }},
      {"Exp", [](In n) { return n[0].exp(); }},
      {"Log", [](In n) { return n[0].log(); }},
      {"Sqrt", [](In n) { return n[0].sqrt(); }},
      {"Reciprocal", [](In n) { return n[0].reciprocal(); }},
      {"Floor", [](In n) { return n[0].floor(); }},
      {"Ceil", [](In n) { return n[0].ceil(); }},
      {"Round", [](In n) { return n[0].round(); }},
      {"Sign", [](In n) { return n[0].sign(); }},
      {"Erf", [](In n) { return n[0].erf(); }},
      {"Sin", [](In n) { return n[0].sin(); }},
      {"Cos", [](In n) { return n[0].cos(); }},
      {"Clip", clip},
      {"Identity", [](In n) { return n[0]; }},
      {"Cast", cast},
      {"CastLike", [](In n) { return n[0].to(n[1].scalar_type()); }},
      {"Dropout", nullptr, {1, 2}, dropout},
  };
}

OnnxKernels activation_operators() {
  return {
      {"Relu", [](In n) { return n[0].relu(); }},
      {"Tanh", [](In n) { return n[0].tanh(); }},
      {"Sigmoid", [](In n) { return n[0].sigmoid(); }},
      {"LeakyRelu", [](In n) { return at::leaky_relu(n[0], n.number("alpha", 0.01)); }},
      {"PRelu", [](In n) { return first(n).where(n[0] >= 0, n[0] * n[1]); }},
      {"ThresholdedRelu", [](In n) { return n[0].where(n[0] > n.number("alpha", 1), 0); }},
      {"Elu", [](In n) { return at::elu(n[0], n.number("alpha", 1)); }},
      {"Celu", [](In n) { return at::celu(n[0], n.number("alpha", 1)); }},
      {"Selu", selu},
      {"Gelu", [](In n) { return at::gelu(n[0], n.word("approximate", "none")); }},
      {"HardSigmoid",
       [](In n) { return ((n[0] * n.number("alpha", 0.2)) + n.number("beta", 0.5)).clamp(0, 1); }},
      {"HardSwish", [](In n) { return at::hardswish(n[0]); }},
      {"Swish", [](In n) { return n[0] * (n[0] * n.number("alpha", 1)).sigmoid(); }},
      {"Mish", [](In n) { return at::mish(n[0]); }},
      {"Softplus", [](In n) { return at::softplus(n[0]); }},
      {"Softsign", [](In n) { return n[0] / (n[0].abs() + 1); }},
  };
}

OnnxKernels logic_operators() {
  return {
      {"Equal", [](In n) { return first(n) == n[1]; }},
      {"Greater", [](In n) { return first(n) > n[1]; }},
      {"GreaterOrEqual", [](In n) { return first(n) >= n[1]; }},
      {"Less", [](In n) { return first(n) < n[1]; }},
      {"LessOrEqual", [](In n) { return first(n) <= n[1]; }},
      {"And", [](In n) { return first(n).logical_and(n[1]); }},
      {"Or", [](In n) { return first(n).logical_or(n[1]); }},
      {"Xor", [](In n) { return first(n).logical_xor(n[1]); }},
      {"Not", [](In n) { return n[0].logical_not(); }},
      {"IsNaN", [](In n) { return n[0].isnan(); }},
      {"IsInf", is_infinite},
      {"Where", [](In n) { return n[1].where(first(n) != 0, n[2]); }},
  };
}

}  // namespace

OnnxKernels elementwise_operators() {
  OnnxKernels all = arithmetic_operators();
  for (const OnnxKernels& more : {activation_operators(), logic_operators()})
    all.insert(all.end(), more.begin(), more.end());
  return all;
}

}  // namespace deepassay::engine::onnx
