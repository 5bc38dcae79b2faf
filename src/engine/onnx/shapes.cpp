// Operators that make, measure or rearrange tensors.
#include <ATen/ExpandUtils.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/tensor.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/onnx/node.hpp"

namespace deepassay::engine::onnx {
namespace {

using In = const Node&;

Tensor shape(In n) {
  const std::int64_t rank = n[0].dim();
  const auto bound = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  return at::tensor(n[0].sizes(), at::kLong)
      .to(n[0].device())
      .slice(0, bound(n.integer("start", 0)), bound(n.integer("end", rank)));
}

/// The ONNX file reader passes the fill value, an attribute in the file, as a second operand.
Tensor constant_of_shape(In n) {
  const Shape lengths = integers_of(n[0]);
  require_room(lengths);
  return (n.has(1) ? n[1].reshape({}) : at::scalar_tensor(0, n[0].options().dtype(at::kFloat)))
      .expand(lengths);
}

Tensor range(In n) {
  const auto value = [&](std::size_t operand) { return numbers_of(n[operand]).at(0); };
  const double count = std::max(0.0, std::ceil((value(1) - value(0)) / value(2)));
  // The limit rejects infinite and NaN counts before they are converted to an integer.
  Node::require(count < 1e9, "an endless range");
  require_room({static_cast<std::int64_t>(count)});
  return (at::arange(static_cast<std::int64_t>(count), n[0].options()) * n[2]) + n[0];
}

Tensor reshape(In n) {
  Shape lengths = integers_of(n[1]);
  for (std::int64_t axis = 0; axis < std::ssize(lengths); ++axis) {
    if (lengths[axis] == 0 && !n.flag("allowzero")) lengths[axis] = n[0].size(axis);
  }
  return n[0].reshape(lengths);
}

Tensor flatten(In n) {
  const std::int64_t rank = n[0].dim();
  const std::int64_t axis = n.integer("axis", 1) == rank ? rank : n.axis(1, rank);
  return n[0].reshape({c10::multiply_integers(n[0].sizes().slice(0, axis)),
                       c10::multiply_integers(n[0].sizes().slice(axis))});
}

Tensor squeeze(In n) {
  const Shape axes = n.integers("axes", 1);
  for (const std::int64_t axis : axes) Node::require(n[0].size(axis) == 1, "a long axis to drop");
  return axes.empty() ? n[0].squeeze() : n[0].squeeze(axes);
}

Tensor unsqueeze(In n) {
  Shape axes = n.integers("axes", 1);
  require_room(Shape(axes.size(), 1));
  for (std::int64_t& axis : axes) axis = wrap_axis(axis, n[0].dim() + std::ssize(axes));
  std::ranges::sort(axes);
  Tensor x = n[0];
  for (const std::int64_t axis : axes) x = x.unsqueeze(axis);
  return x;
}

Tensor transpose(In n) {
  Shape reversed(n[0].dim());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return n[0].permute(n.integers("perm", reversed));
}

Tensor concatenate(In n) {
  std::int64_t size = 0;
  for (std::size_t i = 0; i < n.operands.size(); ++i) size += n[i].numel();
  require_room({size});
  return at::cat(n.operands, n.axis(0, n[0].dim()));
}

Tensors split(In n) {
  const std::int64_t axis = n.axis(0, n[0].dim());
  const Shape lengths = n.integers("split", 1);
  if (!lengths.empty()) return n[0].split_with_sizes(lengths, axis);
  return n[0].chunk(static_cast<std::int64_t>(n.call.output_count), axis);
}

Tensor expand(In n) { return n[0].expand(at::infer_size(n[0].sizes(), integers_of(n[1]))); }

Tensor tile(In n) {
  const Shape times = integers_of(n[1]);
  require_room(times);
  Shape all = times;
  all.push_back(n[0].numel());
  require_room(all);
  return n[0].repeat(times);
}

std::int64_t block_size(In n) {
  const std::int64_t block = n.integer("blocksize", 0);
  // The limit is far above any real block size, and keeps products with it from overflowing.
  Node::require(n[0].dim() == 4 && block > 0 && block < 1 << 14, "an unusual block");
  return block;
}

Tensor depth_to_space(In n) {
  const std::int64_t block = block_size(n);
  const Tensor& x = n[0];
  const Tensor blocks = n.word("mode", "DCR") == "DCR"
                            ? x.unflatten(1, {block, block, -1}).permute({0, 3, 4, 1, 5, 2})
                            : x.unflatten(1, {-1, block, block}).permute({0, 1, 4, 2, 5, 3});
  return blocks.flatten(4, 5).flatten(2, 3);
}

Tensor space_to_depth(In n) {
  const std::int64_t block = block_size(n);
  return n[0]
      .unflatten(3, {-1, block})
      .unflatten(2, {-1, block})
      .permute({0, 3, 5, 1, 2, 4})
      .flatten(1, 3);
}

}  // namespace

OnnxKernels shape_operators() {
  return {
      {"Shape", shape},
      {"Size",
       [](In n) { return at::scalar_tensor(n[0].numel(), n[0].options().dtype(at::kLong)); }},
      {"ConstantOfShape", constant_of_shape, {0, 1}},
      {"Range", range, {0, 1, 2}},
      {"Reshape", reshape, {1}},
      {"Flatten", flatten},
      {"Squeeze", squeeze, {1}},
      {"Unsqueeze", unsqueeze, {1}},
      {"Transpose", transpose},
      {"Concat", concatenate},
      {"Split", nullptr, {1}, split},
      {"Expand", expand, {1}},
      {"Tile", tile, {1}},
      {"DepthToSpace", depth_to_space},
      {"SpaceToDepth", space_to_depth},
  };
}

}  // namespace deepassay::engine::onnx
