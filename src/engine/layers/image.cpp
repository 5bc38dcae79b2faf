// Convolution and pooling.
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/ones.h>

#include <limits>

#include "engine/kernels/kernels.hpp"
#include "engine/layers/operation.hpp"
#include "model/layers/window.hpp"

namespace deepassay::engine {
namespace {

// LibTorch orders axes as batch, channels, rows, columns. These views reorder them and move no
// data, so channels stay last in memory, where its CPU kernels are fastest.
Tensor to_torch_order(const Tensor& x, Layout layout) {
  return layout == Layout::channels_last ? x.permute({0, 3, 1, 2}) : x;
}

Tensor from_torch_order(const Tensor& x, Layout layout) {
  return layout == Layout::channels_last ? x.permute({0, 2, 3, 1}) : x;
}

Tensor pad(const Tensor& x, const Window& window, double value) {
  if (!window.is_padded()) return x;
  return at::constant_pad_nd(x,
                             {window.columns.pad_before, window.columns.pad_after,
                              window.rows.pad_before, window.rows.pad_after},
                             value);
}

Shape size_of(const Window& window) { return {window.rows.size, window.columns.size}; }
Shape strides_of(const Window& window) { return {window.rows.stride, window.columns.stride}; }

Shape image_axes(Layout layout) {
  return layout == Layout::channels_last ? Shape{1, 2} : Shape{2, 3};
}

Operation convolution(const Window& window, Layout layout, const Device& device) {
  if (device.uses_cpu_kernels() && layout == Layout::channels_last) {
    return [window](const Arguments& in) {
      return conv2d_kernel(in.inputs[0], in.parameters[0], in.bias(), window);
    };
  }
  const bool even_padding = window.rows.pad_before == window.rows.pad_after &&
                            window.columns.pad_before == window.columns.pad_after;
  return [=](const Arguments& in) {
    const Tensor x = to_torch_order(in.inputs[0], layout);
    const Tensor kernel = to_torch_kernel(in.parameters[0]);
    const Shape padding =
        even_padding ? Shape{window.rows.pad_before, window.columns.pad_before} : Shape{0, 0};
    return from_torch_order(at::conv2d(even_padding ? x : pad(x, window, 0), kernel, in.bias(),
                                       strides_of(window), padding),
                            layout);
  };
}

}  // namespace

Operation make_conv2d(const LayerContext& context, const Device& device) {
  Window window = Window::of(context, "kernel_size");
  const Shape strides = strides_of(window);
  if (size_of(window) != Shape{1, 1} || strides == Shape{1, 1})
    return convolution(window, context.layout, device);
  // oneDNN writes out of bounds in the gradient of a strided 1 x 1 convolution with few channels,
  // so the strides are taken first.
  for (WindowAxis* axis : {&window.rows, &window.columns})
    *axis = {.input = axis->output, .size = 1, .output = axis->output};
  return [strides, axes = image_axes(context.layout),
          convolve = convolution(window, context.layout, device)](const Arguments& in) {
    const Tensor picked =
        in.inputs[0].slice(axes[0], 0, {}, strides[0]).slice(axes[1], 0, {}, strides[1]);
    return convolve({{&picked, 1}, in.parameters, in.pass});
  };
}

Operation make_max_pool2d(const LayerContext& context, const Device& device) {
  const Window window = Window::of(context, "pool_size");
  if (device.uses_cpu_kernels() && context.layout == Layout::channels_last) {
    return [window](const Arguments& in) { return max_pool_kernel(in.inputs[0], window); };
  }
  return [window, layout = context.layout](const Arguments& in) {
    const Tensor x =
        pad(to_torch_order(in.inputs[0], layout), window, -std::numeric_limits<double>::infinity());
    return from_torch_order(at::max_pool2d(x, size_of(window), strides_of(window)), layout);
  };
}

Operation make_average_pool2d(const LayerContext& context, const Device& device) {
  const Window window = Window::of(context, "pool_size");
  const auto average = [window](const Tensor& x) {
    return at::avg_pool2d(pad(x, window, 0), size_of(window), strides_of(window));
  };
  // The share of each window that lies inside the image.
  const Tensor inside =
      to_device(average(at::ones({1, 1, window.rows.input, window.columns.input})), device);
  return [average, inside, layout = context.layout](const Arguments& in) {
    return from_torch_order(average(to_torch_order(in.inputs[0], layout)) / inside, layout);
  };
}

Operation make_global_max_pool2d(const LayerContext& context, const Device& /*device*/) {
  return
      [axes = image_axes(context.layout)](const Arguments& in) { return in.inputs[0].amax(axes); };
}

Operation make_global_average_pool2d(const LayerContext& context, const Device& /*device*/) {
  return
      [axes = image_axes(context.layout)](const Arguments& in) { return in.inputs[0].mean(axes); };
}

}  // namespace deepassay::engine
