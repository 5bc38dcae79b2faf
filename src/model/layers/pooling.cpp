#include "model/layers/types.hpp"
#include "model/layers/window.hpp"

namespace deepassay {
namespace {

using enum Field::Kind;

LayerPlan plan_pool(const LayerContext& context) {
  const Sliding sliding = Sliding::of(context, "pool_size");
  for (const WindowAxis& axis : sliding.axes) {
    if (std::max(axis.pad_before, axis.pad_after) >= axis.size)
      throw InputError("its padding is as large as its window");
  }
  return {sliding.output_shape(sliding.input.channels)};
}

LayerPlan plan_global_pool(const LayerContext& context) {
  Lattice grid = Lattice::of(context);
  context.require_shape("mask", grid.lengths);
  grid.lengths.assign(context.layer.get<bool>("keepdims") ? grid.lengths.size() : 0, 1);
  return {grid.shape()};
}

LayerPlan plan_adaptive_pool(const LayerContext& context) {
  Lattice grid = Lattice::of(context);
  grid.lengths = context.layer.get<Shape>("output_size");
  return {grid.shape()};
}

void add_types(std::vector<LayerType>& types, std::size_t axes, bool maximum) {
  const auto named = [&](std::string_view prefix) {
    const char* kind = maximum ? "max" : "average";
    LayerType type{.name = fmt::format("{}{}_pool{}d", prefix, kind, axes),
                   .aliases = {fmt::format("{}{}_pooling{}d", prefix, kind, axes)},
                   .traits = {.pooling = true, .max_pooling = maximum, .axes = axes}};
    if (!maximum) type.aliases.push_back(fmt::format("{}avg_pool{}d", prefix, axes));
    if (axes == 2 && prefix.empty()) type.aliases.push_back(fmt::format("{}_pool", kind));
    return type;
  };
  LayerType& windowed = types.emplace_back(named(""));
  windowed.meaning =
      maximum ? "The maximum of each window" : "The mean of each window, padding left out";
  windowed.fields = FieldList{{"pool_size", counts, Shape(axes, 2)},
                              {"strides", counts, "=pool_size"},
                              {"padding", padding, "valid", {"valid", "same"}}} +
                    layout_field();
  windowed.plan = plan_pool;

  LayerType& global = types.emplace_back(named("global_"));
  global.meaning = maximum ? "The maximum of each channel" : "The mean of each channel";
  global.fields = late({{"keepdims", flag, false}}) + layout_field();
  global.plan = plan_global_pool;
  global.traits.global_pooling = true;
  if (axes == 1 && !maximum) {
    global.masking = Masking::reads;
    global.roles = {"mask"};
  }

  LayerType& adaptive = types.emplace_back(named("adaptive_"));
  adaptive.meaning = "Pools with the windows that give an output of this size";
  adaptive.fields = FieldList{{"output_size", counts}} + layout_field();
  adaptive.plan = plan_adaptive_pool;
}

}  // namespace

std::vector<LayerType> pooling_types() {
  std::vector<LayerType> types;
  for (const std::size_t axes : {1U, 2U, 3U}) {
    add_types(types, axes, true);
    add_types(types, axes, false);
  }
  return types;
}

}  // namespace deepassay
