#include "engine/network/layers/pooling.hpp"

#include <ATen/ops/avg_pool1d.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/avg_pool3d.h>
#include <ATen/ops/max_pool1d.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/max_pool3d.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/stack.h>

#include <limits>
#include <numeric>

#include "engine/network/layers/operation.hpp"
#include "model/layers/window.hpp"

namespace deepassay::engine {
namespace {

Tensor pad(const Tensor& x, const Sliding& sliding, double value) {
  return pad_last_axes(x, sliding.each(&WindowAxis::pad_before),
                       sliding.each(&WindowAxis::pad_after), value);
}

Shape spatial_axes(const LayerContext& context) {
  Shape axes(context.inputs[0].size() - 1);
  std::iota(axes.begin(), axes.end(), context.layout == Layout::channels_last ? 1 : 2);
  return axes;
}

Operation make_max_pool(const LayerContext& context, const Device& /*device*/) {
  const Sliding sliding = Sliding::of(context, "pool_size");
  return [sliding, layout = context.layout](const LayerArguments& in) {
    const Tensor x = pad(to_torch_order(in.inputs[0], layout), sliding,
                         -std::numeric_limits<double>::infinity());
    return from_torch_order(
        window_maxima(x, sliding.each(&WindowAxis::size), sliding.each(&WindowAxis::stride),
                      sliding.each(&WindowAxis::dilation)),
        layout);
  };
}

Operation make_average_pool(const LayerContext& context, const Device& device) {
  const Sliding sliding = Sliding::of(context, "pool_size");
  const auto average = [sliding](const Tensor& x) {
    return window_means(pad(x, sliding, 0), sliding.each(&WindowAxis::size),
                        sliding.each(&WindowAxis::stride));
  };
  // Pooling a tensor of ones gives the fraction of each window that lies inside the input.
  const Tensor inside =
      to_device(average(at::ones(sliding.input.lengths).unsqueeze(0).unsqueeze(0)), device);
  return [average, inside, layout = context.layout](const LayerArguments& in) {
    return from_torch_order(average(to_torch_order(in.inputs[0], layout)) / inside, layout);
  };
}

Operation make_global_max_pool(const LayerContext& context, const Device& /*device*/) {
  return [axes = spatial_axes(context), keep = context.layer.get<bool>("keepdims")](
             const LayerArguments& in) { return in.inputs[0].amax(axes, keep); };
}

Operation make_global_average_pool(const LayerContext& context, const Device& /*device*/) {
  return [axes = spatial_axes(context),
          keep = context.layer.get<bool>("keepdims")](const LayerArguments& in) {
    if (in.inputs.size() == 1) return in.inputs[0].mean(axes, keep);
    const Tensor kept = in.inputs[1].unsqueeze(3 - axes[0]);
    return (in.inputs[0] * kept).sum(axes, keep) / kept.sum(axes, keep).clamp_min(1);
  };
}

/// Pools one axis at a time, which gives the same result as pooling whole windows.
Operation make_adaptive_pool(const LayerContext& context, const Device& /*device*/) {
  return [axes = spatial_axes(context), sizes = context.layer.get<Shape>("output_size"),
          maximum = context.layer.traits().max_pooling](const LayerArguments& in) {
    Tensor x = in.inputs[0];
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const std::int64_t length = x.size(axes[i]);
      std::vector<Tensor> cells;
      for (std::int64_t cell = 0; cell < sizes[i]; ++cell) {
        const Tensor window = x.slice(axes[i], cell * length / sizes[i],
                                      (((cell + 1) * length) + sizes[i] - 1) / sizes[i]);
        cells.push_back(maximum ? window.amax(axes[i]) : window.mean(axes[i]));
      }
      x = at::stack(cells, axes[i]);
    }
    return x;
  };
}

}  // namespace

Tensor window_maxima(const Tensor& x, const Shape& size, const Shape& strides,
                     const Shape& dilation) {
  if (size.size() == 1) return at::max_pool1d(x, size, strides, 0, dilation);
  return size.size() == 2 ? at::max_pool2d(x, size, strides, 0, dilation)
                          : at::max_pool3d(x, size, strides, 0, dilation);
}

Tensor window_means(const Tensor& x, const Shape& size, const Shape& strides) {
  if (size.size() == 1) return at::avg_pool1d(x, size, strides);
  return size.size() == 2 ? at::avg_pool2d(x, size, strides) : at::avg_pool3d(x, size, strides);
}

Implementations pooling_layers() {
  return {{"max_pool", make_max_pool},
          {"average_pool", make_average_pool},
          {"global_max_pool", make_global_max_pool},
          {"global_average_pool", make_global_average_pool},
          {"adaptive_max_pool", make_adaptive_pool},
          {"adaptive_average_pool", make_adaptive_pool}};
}

}  // namespace deepassay::engine
