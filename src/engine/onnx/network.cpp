// Products of matrices, softmax and normalisation.
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/einsum.h>

#include <numeric>

#include "engine/onnx/attention.hpp"

namespace deepassay::engine::onnx {
namespace {

using In = const Node&;

Tensor product(const Tensor& a, const Tensor& b) {
  // The size checked is an upper bound, unless the operands broadcast against each other.
  const auto others = [](const Tensor& x, std::int64_t summed) {
    return x.dim() < 2 ? 1 : x.numel() / std::max<std::int64_t>(1, x.size(summed));
  };
  require_room({others(a, -1), b.dim() < 2 ? 1 : b.size(-1)});
  require_room({others(b, -2), a.dim() < 2 ? 1 : a.size(-2)});
  return a.matmul(b);
}

Tensor gemm(In n) {
  const Tensor ab =
      product(n.flag("transA") ? n[0].t() : n[0], n.flag("transB") ? n[1].t() : n[1]) *
      n.number("alpha", 1);
  return n.has(2) ? ab + (n[2].expand(ab.sizes()) * n.number("beta", 1)) : ab;
}

Tensor einsum(In n) {
  for (std::size_t i = 0; i < n.operands.size(); ++i) require_room(n[i].sizes().vec());
  return at::einsum(n.word("equation", ""), n.operands);
}

/// Before opset 13, all axes from the given one on count as one.
template <bool logarithm>
Tensor softmax(In n) {
  const std::int64_t axis = n.axis(n.call.opset < 13 ? 1 : -1, n[0].dim());
  const Tensor x = n.call.opset < 13 ? n[0].flatten(axis) : n[0];
  return (logarithm ? x.log_softmax(axis) : x.softmax(axis)).reshape(n[0].sizes());
}

Shape axes_from(std::int64_t first, const Tensor& x) {
  Node::require(first < x.dim(), "too few axes");
  Shape axes(x.dim() - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

/// Reshapes a vector to broadcast along the channels of `x`.
Tensor by_channel(const Tensor& vector, const Tensor& x) {
  Node::require(x.dim() > 1, "too few axes");
  Shape shape(x.dim() - 1, 1);
  shape[0] = x.size(1);
  return vector.reshape(shape);
}

struct Moments {
  Tensor mean;
  Tensor variance;

  static Moments of(const Tensor& x, const Shape& axes) {
    const Tensor mean = x.mean(axes, true);
    return {mean, (x - mean).square().mean(axes, true)};
  }
  Tensor inverse_deviation(In n) const { return (variance + n.number("epsilon", 1e-5)).rsqrt(); }
  Tensor normalize(const Tensor& x, In n) const { return (x - mean) * inverse_deviation(n); }
};

Tensor scale_channels(const Tensor& x, In n) {
  return (x * by_channel(n[1], x)) + by_channel(n[2], x);
}

Tensors batch_normalization(In n) {
  const Tensor& x = n[0];
  const Moments kept{by_channel(n[3], x), by_channel(n[4], x)};
  if (!n.flag("training_mode")) return {scale_channels(kept.normalize(x, n), n)};
  Shape axes = axes_from(1, x);
  axes[0] = 0;
  const Moments own = Moments::of(x, axes);
  const double momentum = n.number("momentum", 0.9);
  return {scale_channels(own.normalize(x, n), n), own.mean.flatten().lerp(n[3], momentum),
          own.variance.flatten().lerp(n[4], momentum)};
}

Tensor instance_normalization(In n) {
  return scale_channels(Moments::of(n[0], axes_from(2, n[0])).normalize(n[0], n), n);
}

/// Scale and bias are for each group before opset 21, and for each channel since.
Tensor group_normalization(In n) {
  const Tensor groups = n[0].reshape({n[0].size(0), n.integer("num_groups", 1), -1});
  const Tensor normalized = Moments::of(groups, {2}).normalize(groups, n);
  if (n.call.opset < 21) return scale_channels(normalized, n).reshape(n[0].sizes());
  return scale_channels(normalized.reshape(n[0].sizes()), n);
}

Tensors layer_normalization(In n) {
  const Tensor& x = n[0];
  const Moments moments = Moments::of(x, axes_from(n.axis(-1, x.dim()), x));
  const Tensor scaled = moments.normalize(x, n) * n[1].expand(x.sizes());
  return {n.has(2) ? scaled + n[2].expand(x.sizes()) : scaled, moments.mean,
          moments.inverse_deviation(n)};
}

Tensor rms_normalization(In n) {
  const Tensor& x = n[0];
  const Tensor mean_square = x.square().mean(axes_from(n.axis(-1, x.dim()), x), true);
  return x * (mean_square + n.number("epsilon", 1e-5)).rsqrt() * n[1].expand(x.sizes());
}

Tensor lp_normalization(In n) {
  return n[0] / n[0].norm(n.integer("p", 2), n.axis(-1, n[0].dim()), true);
}

Tensor local_response_normalization(In n) {
  const std::int64_t size = n.integer("size", 1);
  require_room({n[0].numel(), size});
  Node::require(size > 0, "an empty window");
  const Tensor squares =
      at::constant_pad_nd(n[0].square().movedim(1, -1), {(size - 1) / 2, size / 2});
  const Tensor means = squares.unfold(-1, size, 1).mean(-1).movedim(-1, 1);
  return n[0] /
         ((means * n.number("alpha", 1e-4)) + n.number("bias", 1)).pow(n.number("beta", 0.75));
}

}  // namespace

OnnxKernels network_operators() {
  return {
      {"MatMul", [](In n) { return product(n[0], n[1]); }},
      {"Gemm", gemm},
      {"Einsum", einsum},
      {"Softmax", softmax<false>},
      {"LogSoftmax", softmax<true>},
      {"BatchNormalization", nullptr, {}, batch_normalization},
      {"InstanceNormalization", instance_normalization},
      {"GroupNormalization", group_normalization},
      {"LayerNormalization", nullptr, {}, layer_normalization},
      {"RMSNormalization", rms_normalization},
      {"Attention", nullptr, {}, attention},
      {"LpNormalization", lp_normalization},
      {"LRN", local_response_normalization},
      {"GlobalAveragePool", [](In n) { return n[0].mean(axes_from(2, n[0]), true); }},
      {"GlobalMaxPool", [](In n) { return n[0].amax(axes_from(2, n[0]), true); }},
  };
}

}  // namespace deepassay::engine::onnx
