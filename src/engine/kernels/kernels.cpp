#include "engine/kernels/kernels.hpp"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/convolution_backward.h>
#include <torch/csrc/autograd/custom_function.h>

#include "engine/kernels/elementwise.hpp"
#include "engine/kernels/max_pool.hpp"
#include "engine/kernels/sparse_conv.hpp"

namespace deepassay::engine {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

std::span<std::int32_t> integers_of(const Tensor& tensor) {
  return {tensor.data_ptr<std::int32_t>(), static_cast<std::size_t>(tensor.numel())};
}

/// Our kernels read past an image's end, where a tensor has no slack.
const float* with_slack(std::span<const float> images, std::size_t index, std::size_t size,
                        Buffer<float>& buffer) {
  if (((index + 1) * size) + slack <= images.size()) return &images[index * size];
  std::ranges::copy(images.subspan(index * size, size), buffer.sized(size).begin());
  return buffer.values().data();
}

struct Pooling : torch::autograd::Function<Pooling> {
  static Tensor forward(AutogradContext* context, const Tensor& images, const Window& window) {
    const Shape shape{images.size(0), window.rows.output, window.columns.output, window.channels};
    Tensor maxima = tensor_with_slack(shape);
    const Tensor sources = tensor_with_slack(shape, at::kInt);
    const MaxPool pool(window);
    Buffer<float> last;
    for (std::int64_t image = 0; image < shape[0]; ++image) {
      const std::size_t start = image * pool.pooled_size();
      pool.forward(with_slack(floats_of(images), image, pool.image_size(), last),
                   &floats_of(maxima)[start], &integers_of(sources)[start]);
    }
    context->save_for_backward({sources});
    context->saved_data["shape"] = images.sizes();
    return maxima;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const Tensor sources = context->get_saved_variables()[0];
    const Tensor incoming = gradients[0].contiguous();
    const Tensor outgoing = host_tensor(context->saved_data["shape"].toIntVector());
    max_pool_backward(sources.size(0), sources.size(3), floats_of(incoming), integers_of(sources),
                      floats_of(outgoing));
    return {outgoing, Tensor()};
  }
};

Tensor channels_second(const Tensor& images) { return images.permute({0, 3, 1, 2}); }

/// Convolves without padding. LibTorch computes the output, and any gradients that are not sparse.
struct ConvolutionFunction : torch::autograd::Function<ConvolutionFunction> {
  static Tensor forward(AutogradContext* context, const Tensor& images, const Tensor& kernel,
                        const std::optional<Tensor>& bias, const Shape& strides) {
    context->save_for_backward({images, kernel});
    context->saved_data["strides"] = strides;
    context->saved_data["has_bias"] = bias.has_value();
    return at::conv2d(channels_second(images), to_torch_kernel(kernel), bias, strides)
        .permute({0, 2, 3, 1});
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor& images = saved[0];
    const Tensor& kernel = saved[1];
    const Tensor incoming = gradients[0].contiguous();
    const Shape strides = context->saved_data["strides"].toIntVector();
    const bool has_bias = context->saved_data["has_bias"].toBool();
    const bool for_images = context->needs_input_grad(0);
    const auto axis = [&](std::int64_t index) {
      return WindowAxis{.input = images.size(index + 1),
                        .size = kernel.size(index),
                        .stride = strides[index],
                        .output = incoming.size(index + 1)};
    };
    const Window window{axis(0), axis(1), images.size(3)};
    const std::int64_t filters = kernel.size(3);

    // The sparse kernel pays only where at least two thirds of the gradients are 0.
    if (!SparseConvGradients::suits(window, filters) ||
        3 * count_zeros(floats_of(incoming)) < 2 * floats_of(incoming).size()) {
      const auto [of_images, of_kernel, of_bias] = at::convolution_backward(
          channels_second(incoming), channels_second(images), to_torch_kernel(kernel),
          Shape{filters}, strides, {0, 0}, {1, 1}, false, {0, 0}, 1, {for_images, true, has_bias});
      return {for_images ? of_images.permute({0, 2, 3, 1}) : Tensor(),
              of_kernel.permute({2, 3, 1, 0}), has_bias ? of_bias : Tensor(), Tensor()};
    }
    const Tensor of_images = tensor_with_slack(for_images ? images.sizes().vec() : Shape{0});
    const Tensor of_kernel = kernel.new_zeros(kernel.sizes());
    const Tensor of_bias = kernel.new_zeros({filters});
    const std::size_t image_size = images.numel() / images.size(0);
    const std::size_t output_size = incoming.numel() / images.size(0);
    SparseConvGradients sparse(window, filters);
    sparse.start(floats_of(kernel));
    Buffer<float> last;
    for (std::int64_t image = 0; image < images.size(0); ++image) {
      sparse.add_image(with_slack(floats_of(images), image, image_size, last),
                       floats_of(incoming).subspan(image * output_size, output_size), {},
                       for_images ? &floats_of(of_images)[image * image_size] : nullptr);
    }
    sparse.add_sums(floats_of(of_kernel), floats_of(of_bias));
    return {for_images ? of_images : Tensor(), of_kernel, has_bias ? of_bias : Tensor(), Tensor()};
  }
};

}  // namespace

Tensor conv2d_kernel(const Tensor& images, const Tensor& kernel, const std::optional<Tensor>& bias,
                     const Window& window) {
  const Shape padding{0,
                      0,
                      window.columns.pad_before,
                      window.columns.pad_after,
                      window.rows.pad_before,
                      window.rows.pad_after};
  const Tensor padded = window.is_padded() ? at::constant_pad_nd(images, padding) : images;
  return ConvolutionFunction::apply(padded.contiguous(), kernel, bias,
                                    Shape{window.rows.stride, window.columns.stride});
}

Tensor max_pool_kernel(const Tensor& images, const Window& window) {
  return Pooling::apply(images.contiguous(), window);
}

}  // namespace deepassay::engine
