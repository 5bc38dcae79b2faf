#include <ATen/ops/elu.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/hardsigmoid.h>
#include <ATen/ops/hardswish.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/mish.h>
#include <ATen/ops/relu6.h>
#include <ATen/ops/selu.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>

#include "core/registry.hpp"
#include "engine/network/layers/operation.hpp"

namespace deepassay::engine {
namespace {

struct ActivationOptions {
  std::int64_t axis;
  double alpha;
  double negative_slope;
  double threshold;
  std::vector<double> max_value;
};

using In = const Tensor&;
using With = const ActivationOptions&;

Tensor bounded_relu(In x, With options) {
  const Tensor above = options.max_value.empty() ? x : x.clamp_max(options.max_value[0]);
  return above.where(x > options.threshold, (x - options.threshold) * options.negative_slope);
}

struct ActivationFormula {
  std::string_view name;
  Tensor (*apply)(In, With);
};

const std::vector<ActivationFormula>& formulas() {
  static const std::vector<ActivationFormula> all{
      {"elu", [](In x, With options) { return at::elu(x, options.alpha); }},
      {"softmax", [](In x, With options) { return x.softmax(options.axis); }},
      {"selu", [](In x, With) { return at::selu(x); }},
      {"softplus", [](In x, With) { return at::softplus(x); }},
      {"softsign", [](In x, With) { return x / (x.abs() + 1); }},
      {"relu", [](In x, With) { return x.relu(); }},
      {"tanh", [](In x, With) { return x.tanh(); }},
      {"sigmoid", [](In x, With) { return x.sigmoid(); }},
      {"hard_sigmoid", [](In x, With) { return ((x * 0.2) + 0.5).clamp(0, 1); }},
      {"exponential", [](In x, With) { return x.exp(); }},
      {"linear", [](In x, With) { return x; }},
      {"leaky_relu", [](In x, With options) { return at::leaky_relu(x, options.negative_slope); }},
      {"relu6", [](In x, With) { return at::relu6(x); }},
      {"bounded_relu", bounded_relu},
      {"gelu", [](In x, With) { return at::gelu(x); }},
      {"gelu_tanh", [](In x, With) { return at::gelu(x, "tanh"); }},
      {"silu", [](In x, With) { return at::silu(x); }},
      {"mish", [](In x, With) { return at::mish(x); }},
      {"hard_sigmoid6", [](In x, With) { return at::hardsigmoid(x); }},
      {"hard_silu", [](In x, With) { return at::hardswish(x); }},
      {"log_softmax", [](In x, With options) { return x.log_softmax(options.axis); }},
  };
  return all;
}

Operation make_activation(const LayerContext& context, const Device& /*device*/) {
  return [apply = activation_function(context.layer.get<std::string>("function"),
                                      context.layer.fields)](const LayerArguments& in) {
    return apply(in.inputs[0]);
  };
}

Operation make_prelu(const LayerContext& /*context*/, const Device& /*device*/) {
  return [](const LayerArguments& in) {
    return in.inputs[0].relu() - (in.parameters[0] * in.inputs[0].neg().relu());
  };
}

/// Gradients pass unchanged, so that a search for failing inputs can still follow them.
Operation make_cast(const LayerContext& context, const Device& /*device*/) {
  return [is_bool = context.layer.fields.at("to") == "bool"](const LayerArguments& in) {
    const Tensor x = in.inputs[0].detach();
    return (is_bool ? (x != 0).to(at::kFloat) : x.trunc()) + (in.inputs[0] - x);
  };
}

}  // namespace

Activation activation_function(const std::string& name, const Json& options) {
  Json given = options;
  given["function"] = name;
  const Json all = layer_type("activation").complete(given);
  const ActivationOptions read{all.at("axis").get<std::int64_t>(), all.at("alpha").get<double>(),
                               all.at("negative_slope").get<double>(),
                               all.at("threshold").get<double>(),
                               all.at("max_value").get<std::vector<double>>()};
  return [read, apply = get_named(formulas(), name, "activation").apply](In x) {
    return apply(x, read);
  };
}

Implementations activation_layers() {
  return {{"activation", make_activation}, {"prelu", make_prelu}, {"cast", make_cast}};
}

}  // namespace deepassay::engine
