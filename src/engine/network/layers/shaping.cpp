// Layers that rearrange or join their inputs.
#include <ATen/ops/cat.h>

#include "engine/network/layers/operation.hpp"
#include "model/layers/merge.hpp"

namespace deepassay::engine {
namespace {

Shape with_batch(Shape sample) {
  sample.insert(sample.begin(), -1);
  return sample;
}

Shape output_of(const LayerContext& context) {
  return layer_type(context.layer.type).plan(context).output;
}

Operation make_reshape(const LayerContext& context, const Device& /*device*/) {
  return [shape = with_batch(output_of(context))](const LayerArguments& in) {
    return in.inputs[0].reshape(shape);
  };
}

Operation make_permute(const LayerContext& context, const Device& /*device*/) {
  auto order = context.layer.get<Shape>("dims");
  order.insert(order.begin(), 0);
  return [order](const LayerArguments& in) { return in.inputs[0].permute(order); };
}

Operation make_repeat(const LayerContext& context, const Device& /*device*/) {
  return [times = context.layer.get<std::int64_t>("n")](const LayerArguments& in) {
    return in.inputs[0].unsqueeze(1).expand({-1, times, -1});
  };
}

Operation make_margins(const LayerContext& context, const Device& /*device*/) {
  const bool crops = context.layer.fields.contains("cropping");
  Shape before;
  Shape after;
  for (const Shape& cells : context.layer.get<std::vector<Shape>>(crops ? "cropping" : "padding")) {
    before.push_back(crops ? -cells[0] : cells[0]);
    after.push_back(crops ? -cells[1] : cells[1]);
  }
  return [=, layout = context.layout](const LayerArguments& in) {
    return from_torch_order(pad_last_axes(to_torch_order(in.inputs[0], layout), before, after, 0),
                            layout);
  };
}

using Join = Tensor (*)(const Tensor&, const Tensor&);

Tensor join_all(const LayerArguments& in, Join join) {
  Tensor joint = in.inputs[0];
  for (Tensor input : in.inputs.subspan(1)) {
    while (input.dim() < joint.dim()) input = input.unsqueeze(1);
    while (joint.dim() < input.dim()) joint = joint.unsqueeze(1);
    joint = join(joint, input);
  }
  return joint;
}

Tensor sum(const Tensor& a, const Tensor& b) { return a + b; }
Tensor difference(const Tensor& a, const Tensor& b) { return a - b; }
Tensor product(const Tensor& a, const Tensor& b) { return a * b; }
Tensor larger(const Tensor& a, const Tensor& b) { return a.maximum(b); }
Tensor smaller(const Tensor& a, const Tensor& b) { return a.minimum(b); }

template <Join join>
Operation make_merge(const LayerContext& /*context*/, const Device& /*device*/) {
  return [](const LayerArguments& in) { return join_all(in, join); };
}

Operation make_average(const LayerContext& /*context*/, const Device& /*device*/) {
  return [](const LayerArguments& in) { return join_all(in, sum) / std::ssize(in.inputs); };
}

Operation make_concatenate(const LayerContext& context, const Device& /*device*/) {
  return [axis = context.layer.get<std::int64_t>("axis")](const LayerArguments& in) {
    return at::cat(at::TensorList(in.inputs.data(), in.inputs.size()), axis);
  };
}

Operation make_dot(const LayerContext& context, const Device& /*device*/) {
  return [axes = dot_axes(context), shape = with_batch(output_of(context)),
          normalize = context.layer.get<bool>("normalize")](const LayerArguments& in) {
    // Rearranges one operand to [batch, the other axes, the summed axis].
    const auto as_rows = [&](std::size_t side) {
      Tensor x = in.inputs[side].movedim(static_cast<std::int64_t>(axes.at(side)) + 1, -1);
      x = x.reshape({x.size(0), -1, x.size(-1)});
      return normalize ? x * x.square().sum(-1, true).clamp_min(1e-12).rsqrt() : x;
    };
    return as_rows(0).bmm(as_rows(1).transpose(1, 2)).reshape(shape);
  };
}

}  // namespace

Implementations shaping_layers() {
  return {{"flatten", make_reshape},         {"reshape", make_reshape},
          {"permute", make_permute},         {"repeat_vector", make_repeat},
          {"zero_padding", make_margins},    {"cropping", make_margins},
          {"add", make_merge<sum>},          {"subtract", make_merge<difference>},
          {"multiply", make_merge<product>}, {"average", make_average},
          {"maximum", make_merge<larger>},   {"minimum", make_merge<smaller>},
          {"concatenate", make_concatenate}, {"dot", make_dot}};
}

}  // namespace deepassay::engine
