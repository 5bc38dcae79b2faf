// This file defines the layers that rearrange their input.
#include <algorithm>

#include "model/layers/types.hpp"
#include "model/layers/window.hpp"

namespace deepassay {
namespace {

using enum Field::Kind;

LayerPlan plan_flatten(const LayerContext& context) {
  return {{static_cast<std::int64_t>(element_count(context.inputs[0]))}};
}

LayerPlan plan_reshape(const LayerContext& context) {
  auto output = context.layer.get<Shape>("target_shape");
  auto left = static_cast<std::int64_t>(element_count(context.inputs[0]));
  for (const std::int64_t length : output) {
    if (length != -1) left = length > 0 && left % length == 0 ? left / length : 0;
  }
  const auto free = std::ranges::count(output, -1);
  if (left == 0 || free > 1 || (free == 0 && left != 1)) {
    throw InputError("its input {} cannot take the shape {}", to_text(context.inputs[0]),
                     to_text(output));
  }
  std::ranges::replace(output, -1, left);
  return {output};
}

LayerPlan plan_permute(const LayerContext& context) {
  if (context.sample_axes("dims").size() != context.inputs[0].size()) {
    throw InputError("it must name every axis of its input {}", to_text(context.inputs[0]));
  }
  Shape output;
  for (const std::int64_t from : context.layer.get<Shape>("dims"))
    output.push_back(context.inputs[0][context.sample_axis(from)]);
  return {output};
}

LayerPlan plan_repeat(const LayerContext& context) {
  require_rank(context, 1, "[features]");
  return {{context.layer.get<std::int64_t>("n"), context.inputs[0][0]}};
}

LayerPlan plan_margins(const LayerContext& context, const char* field, std::int64_t sign) {
  Lattice grid = Lattice::of(context);
  const auto cells = context.layer.get<std::vector<Shape>>(field);
  for (std::size_t i = 0; i < cells.size(); ++i)
    grid.lengths[i] += sign * (cells[i][0] + cells[i][1]);
  return {grid.shape()};
}

LayerPlan plan_up_sampling(const LayerContext& context) {
  Lattice grid = Lattice::of(context);
  const auto factors = context.layer.get<Shape>("size");
  for (std::size_t i = 0; i < factors.size(); ++i) grid.lengths[i] *= factors[i];
  return {grid.shape()};
}

}  // namespace

std::vector<LayerType> shaping_types() {
  std::vector<LayerType> types{
      {.name = "flatten",
       .meaning = "All values of a sample in one row",
       .plan = plan_flatten,
       .takes_scalars = true},
      {.name = "reshape",
       .meaning = "The same values in another shape; one length may be -1",
       .fields = {{"target_shape", integers}},
       .plan = plan_reshape,
       .takes_scalars = true},
      {"permute", "Reorders the axes, which count from 1", {{"dims", integers}}, plan_permute},
      {"repeat_vector", "Repeats a row `n` times", {{"n", count}}, plan_repeat},
  };
  for (const std::size_t axes : {1U, 2U, 3U}) {
    const auto add = [&](const char* name, const char* meaning, const FieldList& fields,
                         auto plan) {
      types.push_back({.name = fmt::format("{}{}d", name, axes),
                       .meaning = meaning,
                       .fields = fields + layout_field(),
                       .plan = plan,
                       .traits = {.axes = axes}});
    };
    add("zero_padding", "Adds zeros before and after each axis",
        {{"padding", margins, std::vector(axes, Shape{1, 1})}},
        [](const LayerContext& in) { return plan_margins(in, "padding", 1); });
    add("cropping", "Cuts cells from both ends of each axis", {{"cropping", margins}},
        [](const LayerContext& in) { return plan_margins(in, "cropping", -1); });
    add("up_sampling", "Enlarges each axis by a whole factor",
        {{"size", counts, Shape(axes, 2)},
         {"interpolation", word, "nearest", {"nearest", "bilinear", "bilinear_from_corner"}}},
        plan_up_sampling);
  }
  return types;
}

}  // namespace deepassay
