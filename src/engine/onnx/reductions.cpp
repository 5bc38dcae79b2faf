#include <algorithm>
#include <numeric>

#include "engine/onnx/node.hpp"

namespace deepassay::engine::onnx {
namespace {

using In = const Node&;
using ReducedValues = const Tensor&;

/// `over_last` reduces the last axis, into which all the reduced axes are merged.
Tensor reduce(In n, Tensor (*over_last)(ReducedValues)) {
  const Tensor& x = n[0];
  Shape axes = n.integers("axes", 1);
  if (axes.empty() && !n.flag("noop_with_empty_axes")) {
    axes.resize(x.dim());
    std::iota(axes.begin(), axes.end(), 0);
  }
  for (std::int64_t& axis : axes) axis = wrap_axis(axis, x.dim());
  Shape order;
  Shape kept;
  Shape result;
  std::int64_t reduced = 1;
  for (std::int64_t axis = 0; axis < x.dim(); ++axis) {
    if (std::ranges::count(axes, axis) > 0) {
      reduced *= x.size(axis);
      if (n.flag("keepdims", true)) result.push_back(1);
      continue;
    }
    order.push_back(axis);
    kept.push_back(x.size(axis));
    result.push_back(x.size(axis));
  }
  order.insert(order.end(), axes.begin(), axes.end());
  kept.push_back(reduced);
  return over_last(x.permute(order).reshape(kept)).reshape(result).to(x.scalar_type());
}

template <bool largest>
Tensor extreme(ReducedValues x) {
  if (x.size(-1) > 0) return largest ? x.amax(-1) : x.amin(-1);
  return x.sum(-1) + ((largest ? -1 : 1) * std::numeric_limits<double>::infinity());
}

template <bool largest>
Tensor extreme_index(In n) {
  const std::int64_t axis = n.axis(0, n[0].dim());
  const bool last = n.flag("select_last_index");
  const bool keep = n.flag("keepdims", true);
  const Tensor x = last ? n[0].flip(axis) : n[0];
  const Tensor index = largest ? x.argmax(axis, keep) : x.argmin(axis, keep);
  return last ? (x.size(axis) - 1) - index : index;
}

Tensor cumulative_sum(In n) {
  const std::int64_t axis = integers_of(n[1]).at(0);
  const auto in_order = [&](ReducedValues x) { return n.flag("reverse") ? x.flip(axis) : x; };
  const Tensor sums = in_order(in_order(n[0]).cumsum(axis, n[0].scalar_type()));
  return n.flag("exclusive") ? sums - n[0] : sums;
}

}  // namespace

OnnxKernels reduction_operators() {
  OnnxKernels all{
      {"ReduceSum", [](In n) { return reduce(n, [](ReducedValues x) { return x.sum(-1); }); }},
      {"ReduceMean", [](In n) { return reduce(n, [](ReducedValues x) { return x.mean(-1); }); }},
      {"ReduceProd", [](In n) { return reduce(n, [](ReducedValues x) { return x.prod(-1); }); }},
      {"ReduceMax", [](In n) { return reduce(n, extreme<true>); }},
      {"ReduceMin", [](In n) { return reduce(n, extreme<false>); }},
      {"ReduceL1", [](In n) { return reduce(n, [](ReducedValues x) { return x.abs().sum(-1); }); }},
      {"ReduceL2", [](In n) { return reduce(n, [](ReducedValues x) { return x.norm(2, -1); }); }},
      {"ReduceSumSquare",
       [](In n) { return reduce(n, [](ReducedValues x) { return (x * x).sum(-1); }); }},
      {"ReduceLogSum",
       [](In n) { return reduce(n, [](ReducedValues x) { return x.sum(-1).log(); }); }},
      {"ReduceLogSumExp",
       [](In n) { return reduce(n, [](ReducedValues x) { return x.logsumexp(-1); }); }},
      {"ArgMax", extreme_index<true>},
      {"ArgMin", extreme_index<false>},
      {"CumSum", cumulative_sum},
  };
  for (OnnxKernel& member : all) member.constant_operands = {1};
  return all;
}

}  // namespace deepassay::engine::onnx
