// Layers that multiply by a matrix, or look rows up in one.
#include "engine/network/layers/dense.hpp"

#include <ATen/ops/addmm.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/stack.h>

#include <cmath>

namespace deepassay::engine {
namespace {

Operation make_dense(const LayerContext& /*context*/, const Device& /*device*/) {
  return [](const LayerArguments& in) {
    const Tensor& x = in.inputs[0];
    const std::optional<Tensor> bias = in.bias();
    if (bias && x.dim() == 2) return at::addmm(*bias, x, in.parameters[0]);
    const Tensor product = x.matmul(in.parameters[0]);
    return bias ? product + *bias : product;
  };
}

Operation make_embedding(const LayerContext& context, const Device& /*device*/) {
  return [layer = context.layer](const LayerArguments& in) {
    const Tensor ids = in.inputs[0].to(at::kLong);
    const std::int64_t known = in.parameters[0].size(0);
    // An id out of range would break a GPU's later work, so this waits for the GPU, but only once.
    const Tensor ends = at::stack({ids.min(), ids.max()}).cpu();
    const auto least = ends[0].item<std::int64_t>();
    const auto most = ends[1].item<std::int64_t>();
    if (least < 0 || most >= known)
      throw unknown_id(layer, known, static_cast<double>(least < 0 ? least : most));
    const Tensor& table = in.parameters[0];
    Tensor vectors = at::embedding(table, ids);
    if (in.pass.squares != nullptr && vectors.requires_grad()) {
      vectors.register_hook([squares = squares_of(table, in.pass), ids](const Tensor& gradient) {
        if (gradient.defined())
          squares.index_add_(0, ids.flatten(), gradient.square().flatten(0, -2));
      });
    }
    return vectors;
  };
}

}  // namespace

InputError unknown_id(const Layer& layer, std::int64_t known, double id) {
  return InputError("layer {} has vectors for the ids 0 to {}, but gets {:.0f}", quote(layer.owner),
                    known - 1, std::trunc(id));
}

const Tensor& squares_of(const Tensor& table, const Pass& pass) {
  Tensor& squares = (*pass.squares)[table.unsafeGetTensorImpl()];
  if (!squares.defined()) squares = table.new_zeros(table.sizes());
  return squares;
}

Implementations dense_layers() { return {{"dense", make_dense}, {"embedding", make_embedding}}; }

}  // namespace deepassay::engine
