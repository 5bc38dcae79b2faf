#include "engine/network/layers/operation.hpp"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/tensor.h>

#include <algorithm>

#include "core/registry.hpp"

namespace deepassay::engine {

Operation make_operation(const LayerContext& context, const Device& device) {
  static const Implementations all = [] {
    Implementations list;
    for (const auto family :
         {dense_layers, convolution_layers, pooling_layers, normalization_layers, activation_layers,
          dropout_layers, recurrent_layers, attention_layers, shaping_layers, image_layers,
          operator_layers}) {
      for (const Implementation& member : family()) list.push_back(member);
    }
    return list;
  }();
  std::string name = context.layer.type;
  // One implementation serves conv1d and conv2d, and likewise the other types with spatial axes.
  const std::string axes = fmt::format("{}d", context.layer.traits().axes);
  if (const std::size_t at = name.find(axes); at != std::string::npos) name.erase(at, axes.size());
  return get_named(all, name, "layer type").make(context, device);
}

Tensor to_torch_order(const Tensor& x, Layout layout) {
  return layout == Layout::channels_last ? x.movedim(-1, 1) : x;
}

Tensor from_torch_order(const Tensor& x, Layout layout) {
  return layout == Layout::channels_last ? x.movedim(1, -1) : x;
}

Tensor pad_last_axes(const Tensor& x, const Shape& before, const Shape& after, double value) {
  Shape cells;
  for (std::size_t axis = before.size(); axis-- > 0;)
    cells.insert(cells.end(), {before[axis], after[axis]});
  if (std::ranges::count(cells, 0) == std::ssize(cells)) return x;
  return at::constant_pad_nd(x, cells, value);
}

Tensor resample_axis(const Tensor& x, std::int64_t axis, const Taps& taps) {
  std::size_t most = 1;
  for (const std::vector<Tap>& sources : taps) most = std::max(most, sources.size());
  Shape along(x.dim(), 1);
  along[axis] = std::ssize(taps);
  Tensor sum;
  for (std::size_t term = 0; term < most; ++term) {
    Shape indices;
    std::vector<float> weights;
    for (const std::vector<Tap>& sources : taps) {
      const Tap tap = term < sources.size() ? sources[term] : Tap{};
      indices.push_back(tap.index);
      weights.push_back(tap.weight);
    }
    Tensor part = x.index_select(axis, at::tensor(indices, at::kLong).to(x.device()));
    if (most == 1) return part;
    part = part * at::tensor(weights, at::kFloat).to(x.device()).view(along);
    sum = term == 0 ? part : sum + part;
  }
  return sum;
}

}  // namespace deepassay::engine
