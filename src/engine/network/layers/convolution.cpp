#include <ATen/ops/conv2d.h>
#include <ATen/ops/conv_transpose2d.h>

#include "engine/network/layers/operation.hpp"
#include "model/layers/window.hpp"

namespace deepassay::engine {
namespace {

using Bias = std::optional<Tensor>;

/// A convolution of images with a kernel in Keras' layout.
struct Convolution {
  Window window;
  Layout layout;
  std::int64_t groups;

  Shape both(std::int64_t WindowAxis::* member) const {
    return {window.rows.*member, window.columns.*member};
  }

  Tensor operator()(const Tensor& x, const Tensor& kernel, const Bias& bias) const {
    const Shape ones{1, 1};
    const Shape strides = both(&WindowAxis::stride);
    if (both(&WindowAxis::size) != ones || strides == ones) return slide(x, kernel, bias);
    // oneDNN writes out of bounds in the gradient of a strided 1 x 1 convolution with few channels,
    // so the strides are taken first.
    const Tensor picked = padded(x).slice(2, 0, {}, strides[0]).slice(3, 0, {}, strides[1]);
    return pointwise().slide(from_torch_order(picked, layout), kernel, bias);
  }

  /// Returns a 1 x 1 convolution over this one's output.
  Convolution pointwise() const {
    Convolution simple = *this;
    for (WindowAxis* axis : {&simple.window.rows, &simple.window.columns})
      *axis = {.input = axis->output, .size = 1, .output = axis->output};
    return simple;
  }

  Tensor padded(const Tensor& x) const {
    return pad_last_axes(to_torch_order(x, layout), both(&WindowAxis::pad_before),
                         both(&WindowAxis::pad_after), 0);
  }

  Tensor slide(const Tensor& x, const Tensor& kernel, const Bias& bias) const {
    const bool even = both(&WindowAxis::pad_before) == both(&WindowAxis::pad_after);
    return from_torch_order(
        at::conv2d(even ? to_torch_order(x, layout) : padded(x), to_torch_kernel(kernel), bias,
                   both(&WindowAxis::stride), even ? both(&WindowAxis::pad_before) : Shape{0, 0},
                   both(&WindowAxis::dilation), groups),
        layout);
  }

  Tensor transposed(const Tensor& x, const Tensor& kernel, const Bias& bias) const {
    const Tensor full =
        at::conv_transpose2d(to_torch_order(x, layout), to_torch_kernel(kernel), {},
                             both(&WindowAxis::stride), 0, 0, 1, both(&WindowAxis::dilation));
    const Tensor cut = pad_last_axes(full, {-window.rows.pad_before, -window.columns.pad_before},
                                     {-window.rows.pad_after, -window.columns.pad_after}, 0);
    return from_torch_order(bias ? cut + bias->view({-1, 1, 1}) : cut, layout);
  }
};

/// Extends an image operation to sequences, by treating each as an image of one row.
Operation on_any_rank(const LayerContext& context, std::size_t kernels, Operation on_images) {
  if (context.inputs[0].size() == 3) return on_images;
  const std::int64_t rows = context.layout == Layout::channels_last ? 1 : 2;
  return [=](const LayerArguments& in) {
    const Tensor image = in.inputs[0].unsqueeze(rows);
    std::vector<Tensor> parameters(in.parameters.begin(), in.parameters.end());
    for (std::size_t i = 0; i < kernels; ++i) parameters[i] = parameters[i].unsqueeze(0);
    return on_images({{&image, 1}, parameters, in.pass, in.further}).squeeze(rows);
  };
}

Convolution convolution_of(const LayerContext& context) {
  return {Sliding::of(context, "kernel_size").plane(), context.layout,
          context.layer.fields.value<std::int64_t>("groups", 1)};
}

Operation make_conv(const LayerContext& context, const Device& /*device*/) {
  return on_any_rank(context, 1, [convolve = convolution_of(context)](const LayerArguments& in) {
    return convolve(in.inputs[0], in.parameters[0], in.bias());
  });
}

Operation make_by_channel(const LayerContext& context, const Device& /*device*/) {
  Convolution depthwise = convolution_of(context);
  const Convolution pointwise = depthwise.pointwise();
  depthwise.groups = depthwise.window.channels;
  const bool separable = context.layer.fields.contains("filters");
  return on_any_rank(context, separable ? 2 : 1, [=](const LayerArguments& in) {
    const Tensor kernel = in.parameters[0].flatten(2).unsqueeze(2);
    if (!separable) return depthwise(in.inputs[0], kernel, in.bias());
    return pointwise(depthwise(in.inputs[0], kernel, {}), in.parameters[1], in.bias(2));
  });
}

Operation make_transposed(const LayerContext& context, const Device& /*device*/) {
  const Convolution convolution{Sliding::transposed(context).plane(), context.layout};
  return on_any_rank(context, 1, [convolution](const LayerArguments& in) {
    return convolution.transposed(in.inputs[0], in.parameters[0], in.bias());
  });
}

}  // namespace

Implementations convolution_layers() {
  return {{"conv", make_conv},
          {"depthwise_conv", make_by_channel},
          {"separable_conv", make_by_channel},
          {"conv_transpose", make_transposed}};
}

}  // namespace deepassay::engine
