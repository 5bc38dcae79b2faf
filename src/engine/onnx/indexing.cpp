// Operators that pick elements.
#include <ATen/functorch/BatchedTensorImpl.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/tensor.h>

#include <algorithm>
#include <numeric>

#include "engine/onnx/node.hpp"

namespace deepassay::engine::onnx {
namespace {

using In = const Node&;

Shape axes_or_first(Shape axes, std::size_t count) {
  if (!axes.empty()) return axes;
  axes.resize(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Tensor slice(In n) {
  const Shape starts = n.integers("starts", 1);
  const Shape ends = n.integers("ends", 2);
  const Shape axes = axes_or_first(n.integers("axes", 3), starts.size());
  const Shape steps = n.has(4) ? integers_of(n[4]) : Shape(starts.size(), 1);
  Tensor x = n[0];
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const std::int64_t length = x.size(axes.at(i));
    const std::int64_t step = std::clamp(steps.at(i), -length - 1, length + 1);
    if (step >= 0) {
      x = x.slice(axes[i], starts[i], ends.at(i), step);
      continue;
    }
    const auto from_end = [&](std::int64_t index, std::int64_t least) {
      return length - 1 - std::max(least, std::min(index < 0 ? index + length : index, length - 1));
    };
    x = x.flip(axes[i]).slice(axes[i], from_end(starts[i], 0), from_end(ends.at(i), -1), -step);
  }
  return x;
}

Tensor from_zero(const Tensor& indices, std::int64_t length) {
  const Tensor whole = indices.to(at::kLong);
  return whole.where(whole >= 0, whole + length);
}

/// Indices are checked because, on a GPU, one out of range breaks all later work of the process.
Tensor within(const Tensor& indices, std::int64_t length) {
  const auto* each_row = at::functorch::maybeGetBatchedImpl(indices);
  const Tensor all = (each_row != nullptr ? each_row->value() : indices).to(at::kLong);
  if (all.numel() > 0) {
    for (const auto end : {all.min().item<std::int64_t>(), all.max().item<std::int64_t>()}) {
      if (end < -length || end >= length)
        throw InputError("it gets the index {} for an axis of length {}", end, length);
    }
  }
  return from_zero(indices, length);
}

Tensor gather(In n) {
  const std::int64_t axis = n.axis(0, n[0].dim());
  Shape shape = n[0].sizes().vec();
  shape.erase(shape.begin() + axis);
  shape.insert(shape.begin() + axis, n[1].sizes().begin(), n[1].sizes().end());
  require_room(shape);
  return n[0].index_select(axis, within(n[1], n[0].size(axis)).reshape(-1)).reshape(shape);
}

Tensor gather_elements(In n) {
  const std::int64_t axis = n.axis(0, n[0].dim());
  return n[0].gather(axis, within(n[1], n[0].size(axis)));
}

Tensor gather_nd(In n) {
  const std::int64_t batch_axes = n.integer("batch_dims", 0);
  const std::int64_t depth = n[1].size(-1);
  Node::require(
      batch_axes >= 0 && batch_axes < n[1].dim() && depth > 0 && batch_axes + depth <= n[0].dim(),
      "indices that do not fit");
  Shape shape = n[1].sizes().slice(0, n[1].dim() - 1).vec();
  Shape leading(shape.size(), 1);
  std::copy_n(shape.begin(), batch_axes, leading.begin());
  Tensor flat = at::arange(c10::multiply_integers(leading), n[1].options()).view(leading);
  for (std::int64_t i = 0; i < depth; ++i) {
    const std::int64_t length = n[0].size(batch_axes + i);
    flat = (flat * length) + within(n[1].select(-1, i), length);
  }
  for (const std::int64_t length : n[0].sizes().slice(batch_axes + depth)) shape.push_back(length);
  require_room(shape);
  return n[0].flatten(0, batch_axes + depth - 1).index_select(0, flat.reshape(-1)).reshape(shape);
}

Tensor one_hot(In n) {
  const std::int64_t depth = integers_of(n[1]).at(0);
  require_room({n[0].numel(), depth});
  const Tensor hot =
      from_zero(n[0], depth).unsqueeze(-1) == at::arange(depth, n[0].options().dtype(at::kLong));
  return n[2][1].where(hot, n[2][0]).movedim(-1, n.axis(-1, n[0].dim() + 1));
}

std::int64_t source_cell(std::int64_t index, std::int64_t length, const std::string& mode) {
  if (mode == "edge" || length == 1) return std::clamp<std::int64_t>(index, 0, length - 1);
  const std::int64_t period = mode == "wrap" ? length : 2 * (length - 1);
  const std::int64_t place = ((index % period) + period) % period;
  return place < length ? place : period - place;
}

Tensor pad(In n) {
  const Shape cells = n.integers("pads", 1);
  const Shape axes = axes_or_first(n.has(3) ? integers_of(n[3]) : Shape(), n[0].dim());
  const std::string mode = n.word("mode", "constant");
  const double value = n.has(2) ? numbers_of(n[2]).at(0) : n.number("value", 0);
  Tensor x = n[0];
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t before = cells.at(i);
    const std::int64_t after = cells.at(i + axes.size());
    if (before == 0 && after == 0) continue;
    const std::int64_t length = x.size(axes[i]);
    Node::require(length > 0 && std::min(before, after) >= -length, "nothing to pad");
    require_room({x.numel() / length, std::max(before, after)});
    if (mode == "constant") {
      x = at::constant_pad_nd(x.movedim(axes[i], -1), {before, after}, value).movedim(-1, axes[i]);
      continue;
    }
    Shape sources;
    for (std::int64_t index = -before; index < length + after; ++index)
      sources.push_back(source_cell(index, length, mode));
    x = x.index_select(axes[i], at::tensor(sources, at::kLong).to(x.device()));
  }
  return x;
}

Tensor triangle(In n) {
  const std::int64_t diagonal =
      std::clamp(n.has(1) ? integers_of(n[1]).at(0) : 0, -n[0].numel(), n[0].numel());
  return n.flag("upper", true) ? n[0].triu(diagonal) : n[0].tril(diagonal);
}

}  // namespace

OnnxKernels indexing_operators() {
  return {
      {"Slice", slice, {1, 2, 3, 4}}, {"Gather", gather},       {"GatherElements", gather_elements},
      {"GatherND", gather_nd},        {"OneHot", one_hot, {1}}, {"Pad", pad, {1, 2, 3}},
      {"Trilu", triangle, {1}},
  };
}

}  // namespace deepassay::engine::onnx
