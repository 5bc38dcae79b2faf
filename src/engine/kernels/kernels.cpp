#include "engine/kernels/kernels.hpp"

#include <ATen/ops/empty.h>
#include <torch/csrc/autograd/custom_function.h>

#include "engine/kernels/max_pool.hpp"

namespace deepassay::engine {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

std::span<std::int32_t> integers_of(const Tensor& tensor) {
  return {tensor.data_ptr<std::int32_t>(), static_cast<std::size_t>(tensor.numel())};
}

struct MaxPool : torch::autograd::Function<MaxPool> {
  static Tensor forward(AutogradContext* context, const Tensor& images, const Window& window) {
    const Shape shape{images.size(0), window.rows.output, window.columns.output, window.channels};
    Tensor maxima = host_tensor(shape);
    const Tensor sources = at::empty(shape, at::kInt);
    max_pool(window, floats_of(images), floats_of(maxima), integers_of(sources));
    context->save_for_backward({sources});
    context->saved_data["shape"] = images.sizes();
    return maxima;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const Tensor sources = context->get_saved_variables()[0];
    const Tensor incoming = gradients[0].contiguous();
    const Tensor outgoing = host_tensor(context->saved_data["shape"].toIntVector());
    max_pool_backward(static_cast<std::size_t>(sources.size(0)), floats_of(incoming),
                      integers_of(sources), floats_of(outgoing));
    return {outgoing, Tensor()};
  }
};

}  // namespace

Tensor max_pool_kernel(const Tensor& images, const Window& window) {
  return MaxPool::apply(images.contiguous(), window);
}

}  // namespace deepassay::engine
