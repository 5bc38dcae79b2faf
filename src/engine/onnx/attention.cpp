#include "engine/onnx/attention.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/ones.h>

#include <cmath>
#include <limits>

namespace deepassay::engine::onnx {
namespace {

constexpr double never_attended = -std::numeric_limits<double>::infinity();

/// Returns an operand as [batch, heads, steps, size].
Tensor by_head(const Node& node, std::size_t operand, const char* heads) {
  const Tensor& x = node[operand];
  if (x.dim() == 4) return x;
  Node::require(x.dim() == 3 && node.has_attribute(heads),
                "neither four axes nor a number of heads");
  return x.reshape({x.size(0), x.size(1), node.integer(heads, 1), -1}).transpose(1, 2);
}

/// A mask of booleans says what is attended to, and one of numbers is added. Either may be shorter
/// than the keys.
Tensor with_mask(const Tensor& scores, const Tensor& mask) {
  const Shape padding{0, scores.size(-1) - mask.size(-1)};
  if (mask.scalar_type() == at::kByte)
    return scores.masked_fill(at::constant_pad_nd(mask, padding, 0) == 0, never_attended);
  return scores + at::constant_pad_nd(mask.to(scores.scalar_type()), padding, never_attended);
}

}  // namespace

Tensors attention(const Node& node) {
  Node::require(!node.has(6), "the operand nonpad_kv_seqlen");
  const Tensor queries = by_head(node, 0, "q_num_heads");
  Tensor keys = by_head(node, 1, "kv_num_heads");
  Tensor values = by_head(node, 2, "kv_num_heads");
  const std::int64_t past = node.has(4) ? node[4].size(2) : 0;
  if (node.has(4)) {
    keys = at::cat({node[4], keys}, 2);
    values = at::cat({node[5], values}, 2);
  }
  Node::require(keys.size(1) > 0 && queries.size(1) % keys.size(1) == 0,
                "heads that form no groups");
  require_room({queries.size(0), queries.size(1), queries.size(2), keys.size(2)});
  const std::int64_t group = queries.size(1) / keys.size(1);
  const double scale = node.number("scale", 1 / std::sqrt(static_cast<double>(queries.size(3))));
  Tensor scores = queries.matmul(keys.repeat_interleave(group, 1).transpose(2, 3)) * scale;
  if (const double cap = node.number("softcap", 0); cap != 0) {
    // Versions of ONNX differ on whether the cap applies before or after a mask.
    Node::require(!node.has(3) && !node.flag("is_causal"), "both a softcap and a mask");
    scores = (scores / cap).tanh() * cap;
  }
  if (node.has(3)) scores = with_mask(scores, node[3]);
  if (node.flag("is_causal")) {
    const Tensor all =
        at::ones({scores.size(2), scores.size(3)}, scores.options().dtype(at::kBool));
    scores = scores.masked_fill(all.triu(past + 1), never_attended);
  }
  const Tensor result = scores.softmax(-1).matmul(values.repeat_interleave(group, 1));
  return {node[0].dim() == 3 ? result.transpose(1, 2).flatten(2) : result, keys, values};
}

}  // namespace deepassay::engine::onnx
