// Layers that are one or two calls of LibTorch.
#include <ATen/ops/addmm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/native_batch_norm.h>
#include <ATen/ops/selu.h>
#include <ATen/ops/softplus.h>
#include <c10/core/GradMode.h>

#include <cmath>

#include "core/registry.hpp"
#include "engine/layers/operation.hpp"

namespace deepassay::engine {

Operation make_dense(const LayerContext& /*context*/, const Device& /*device*/) {
  return [](const Arguments& in) {
    const Tensor& x = in.inputs[0];
    const std::optional<Tensor> bias = in.bias();
    if (bias && x.dim() == 2) return at::addmm(*bias, x, in.parameters[0]);
    const Tensor product = x.matmul(in.parameters[0]);
    return bias ? product + *bias : product;
  };
}

Operation make_activation(const LayerContext& context, const Device& /*device*/) {
  struct Activation {
    std::string_view name;
    Tensor (*apply)(const Tensor&);
  };
  static const std::vector<Activation> activations{
      {"elu", [](const Tensor& x) { return at::elu(x); }},
      {"softmax", [](const Tensor& x) { return x.softmax(-1); }},
      {"selu", [](const Tensor& x) { return at::selu(x); }},
      {"softplus", [](const Tensor& x) { return at::softplus(x); }},
      {"softsign", [](const Tensor& x) { return x / (x.abs() + 1); }},
      {"relu", [](const Tensor& x) { return x.relu(); }},
      {"tanh", [](const Tensor& x) { return x.tanh(); }},
      {"sigmoid", [](const Tensor& x) { return x.sigmoid(); }},
      {"hard_sigmoid", [](const Tensor& x) { return ((x * 0.2) + 0.5).clamp(0, 1); }},
      {"exponential", [](const Tensor& x) { return x.exp(); }},
      {"linear", [](const Tensor& x) { return x; }},
  };
  const auto apply =
      get_named(activations, context.layer.get<std::string>("function"), "activation").apply;
  return [apply](const Arguments& in) { return apply(in.inputs[0]); };
}

Operation make_batch_norm(const LayerContext& context, const Device& /*device*/) {
  const auto momentum = context.layer.get<double>("momentum");
  const auto epsilon = context.layer.get<double>("epsilon");
  const auto axis = static_cast<std::int64_t>(context.channel_axis()) + 1;
  return [=](const Arguments& in) {
    const Tensor x = in.inputs[0].movedim(axis, 1);
    const Tensor& gamma = in.parameters[0];
    const Tensor& beta = in.parameters[1];
    const Tensor& moving_mean = in.parameters[2];
    const Tensor& moving_variance = in.parameters[3];
    if (!in.pass.training) {
      return std::get<0>(at::native_batch_norm(x, gamma, beta, moving_mean, moving_variance, false,
                                               0, epsilon))
          .movedim(1, axis);
    }
    const auto [y, mean, inverse_deviation] =
        at::native_batch_norm(x, gamma, beta, {}, {}, true, 0, epsilon);
    {
      // Updated here, because Keras tracks the biased variance and LibTorch the unbiased one. The
      // parts of a split batch together decay the averages as one step does.
      const c10::NoGradGuard no_gradients;
      const double weight = 1 - std::pow(momentum, in.pass.share);
      moving_mean.lerp_(mean, weight);
      moving_variance.lerp_((inverse_deviation.pow(-2) - epsilon).clamp_min(0), weight);
    }
    return y.movedim(1, axis);
  };
}

Operation make_flatten(const LayerContext& /*context*/, const Device& /*device*/) {
  return [](const Arguments& in) { return in.inputs[0].flatten(1); };
}

Operation make_add(const LayerContext& /*context*/, const Device& /*device*/) {
  return [](const Arguments& in) {
    Tensor sum = in.inputs[0];
    for (const Tensor& input : in.inputs.subspan(1)) sum = sum + input;
    return sum;
  };
}

Operation make_concatenate(const LayerContext& context, const Device& /*device*/) {
  return [axis = context.layer.get<std::int64_t>("axis")](const Arguments& in) {
    return at::cat(at::TensorList(in.inputs.data(), in.inputs.size()), axis);
  };
}

}  // namespace deepassay::engine
