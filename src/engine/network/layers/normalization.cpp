#include "model/layers/normalization.hpp"

#include <ATen/ops/batch_norm.h>
#include <ATen/ops/group_norm.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/native_batch_norm.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

#include <numeric>

#include "engine/network/layers/operation.hpp"

namespace deepassay::engine {
namespace {

/// This locates gamma and beta among a layer's parameters, if it has them.
struct Affine {
  bool scale;
  bool center;

  explicit Affine(const Layer& layer)
      : scale(layer.get<bool>("scale")), center(layer.get<bool>("center")) {}

  std::optional<Tensor> gamma(const LayerArguments& in) const {
    return scale ? std::optional(in.parameters[0]) : std::nullopt;
  }
  std::optional<Tensor> beta(const LayerArguments& in) const {
    return center ? std::optional(in.parameters[scale ? 1 : 0]) : std::nullopt;
  }
};

struct BatchMoments {
  Tensor normalized;
  Tensor mean;
  /// This is the biased variance.
  Tensor variance;
};

/// Only at::batch_norm() reaches cuDNN. It tells the batch's moments through running averages with
/// a weight of 1, of which the variance is unbiased and so needs two values.
BatchMoments normalize_batch(const Tensor& x, const LayerArguments& in, const Affine& affine,
                             double epsilon, bool for_gpu) {
  const double count = static_cast<double>(x.numel()) / static_cast<double>(x.size(1));
  if (for_gpu && count > 1) {
    const Tensor mean = at::zeros_like(in.parameters.back());
    const Tensor unbiased = at::zeros_like(mean);
    const Tensor y = at::batch_norm(x, affine.gamma(in), affine.beta(in), mean, unbiased, true, 1,
                                    epsilon, true);
    return {y, mean, unbiased * ((count - 1) / count)};
  }
  const auto [y, mean, inverse_deviation] =
      at::native_batch_norm(x, affine.gamma(in), affine.beta(in), {}, {}, true, 0, epsilon);
  return {y, mean, (inverse_deviation.detach().pow(-2) - epsilon).clamp_min(0)};
}

Operation make_batch_norm(const LayerContext& context, const Device& device) {
  const bool for_gpu = device.uses_gpu_path();
  const auto momentum = context.layer.get<double>("momentum");
  const auto epsilon = context.layer.get<double>("epsilon");
  const auto axis = static_cast<std::int64_t>(batch_norm_axis(context)) + 1;
  const auto is_unbiased = context.layer.get<bool>("like_pytorch");
  return [=, affine = Affine(context.layer)](const LayerArguments& in) {
    const Tensor x = in.inputs[0].movedim(axis, 1);
    const Tensor& moving_mean = in.parameters.last(2)[0];
    const Tensor& moving_variance = in.parameters.back();
    if (!in.pass.training) {
      return at::batch_norm(x, affine.gamma(in), affine.beta(in), moving_mean, moving_variance,
                            false, 0, epsilon, for_gpu)
          .movedim(1, axis);
    }
    const auto [y, mean, variance] = normalize_batch(x, in, affine, epsilon, for_gpu);
    {
      // The statistics are updated here: Keras tracks the biased variance, LibTorch the unbiased.
      const c10::NoGradGuard no_gradients;
      const double weight = 1 - momentum;
      moving_mean.lerp_(mean, weight);
      const double count = static_cast<double>(x.numel()) / static_cast<double>(x.size(1));
      moving_variance.lerp_(is_unbiased && count > 1 ? variance * (count / (count - 1)) : variance,
                            weight);
    }
    return y.movedim(1, axis);
  };
}

Operation make_layer_norm(const LayerContext& context, const Device& /*device*/) {
  Shape axes;
  Shape lengths;
  for (const std::size_t axis : context.sample_axes("axis")) {
    axes.push_back(static_cast<std::int64_t>(axis) + 1);
    lengths.push_back(context.inputs[0][axis]);
  }
  Shape last(axes.size());
  std::iota(last.begin(), last.end(), -std::ssize(axes));
  return [=, epsilon = context.layer.get<double>("epsilon"),
          affine = Affine(context.layer)](const LayerArguments& in) {
    return at::layer_norm(in.inputs[0].movedim(axes, last), lengths, affine.gamma(in),
                          affine.beta(in), epsilon)
        .movedim(last, axes);
  };
}

Operation make_group_norm(const LayerContext& context, const Device& /*device*/) {
  return [axis = static_cast<std::int64_t>(batch_norm_axis(context)) + 1,
          groups = context.layer.get<std::int64_t>("groups"),
          epsilon = context.layer.get<double>("epsilon"),
          affine = Affine(context.layer)](const LayerArguments& in) {
    const Tensor x = in.inputs[0].movedim(axis, 1).contiguous();
    return at::group_norm(x, groups, affine.gamma(in), affine.beta(in), epsilon).movedim(1, axis);
  };
}

Tensor constants(const LayerContext& context, const char* field, const Device& device) {
  auto values = context.layer.get<std::vector<float>>(field);
  const Shape shape = values.size() == 1 ? Shape{1} : shape_along_axes(context);
  return to_tensor(Array(shape, std::move(values)), device);
}

Operation make_normalization(const LayerContext& context, const Device& device) {
  return [mean = constants(context, "mean", device),
          deviation = constants(context, "variance", device).sqrt().clamp_min(1e-7),
          invert = context.layer.get<bool>("invert")](const LayerArguments& in) {
    return invert ? (in.inputs[0] * deviation) + mean : (in.inputs[0] - mean) / deviation;
  };
}

Operation make_rescaling(const LayerContext& context, const Device& device) {
  return [scale = constants(context, "scale", device),
          offset = constants(context, "offset", device)](const LayerArguments& in) {
    return (in.inputs[0] * scale) + offset;
  };
}

}  // namespace

Implementations normalization_layers() {
  return {{"batch_norm", make_batch_norm},
          {"layer_norm", make_layer_norm},
          {"group_norm", make_group_norm},
          {"normalization", make_normalization},
          {"rescaling", make_rescaling}};
}

}  // namespace deepassay::engine
