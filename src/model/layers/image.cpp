// This file defines Keras' preprocessing layers for images.
#include "model/layers/types.hpp"
#include "model/layers/window.hpp"

namespace deepassay {
namespace {

using enum Field::Kind;

LayerPlan plan_sized(const LayerContext& context) {
  Lattice grid = Lattice::of(context);
  grid.lengths = {context.layer.get<std::int64_t>("height"),
                  context.layer.get<std::int64_t>("width")};
  return {grid.shape()};
}

LayerPlan plan_same_size(const LayerContext& context) {
  for (const auto& [name, range] : context.layer.fields.items()) {
    if (name.ends_with("factor") && range.size() > 2)
      throw InputError("its {} must be one number, or the two ends of a range", name);
  }
  return {Lattice::of(context).shape()};
}

LayerPlan plan_recoloring(const LayerContext& context) {
  if (context.layer.fields.at("value_range").size() != 2 ||
      context.layer.fields.at("factor").empty())
    throw InputError("it needs a factor, and a value_range with two ends");
  return plan_same_size(context);
}

}  // namespace

std::vector<LayerType> image_types() {
  const FieldList size{{"height", count}, {"width", count}};
  const FieldList method{{"interpolation", word, "bilinear", {"bilinear", "nearest"}}};
  const FieldList filling =
      method + FieldList{{"fill_mode", word, "reflect", {"reflect", "constant", "nearest", "wrap"}},
                         {"fill_value", number, 0.0}};
  const FieldList recoloring{{"factor", numbers},
                             {"value_range", numbers, std::vector{0.0, 255.0}}};
  std::vector<LayerType> types{
      {"resizing", "Resizes an image", size + method + FieldList{{"antialias", flag, false}},
       plan_sized},
      {"center_crop", "The middle of an image; a smaller one is enlarged", size, plan_sized},
  };
  std::vector<LayerType> augmentations{
      {"random_crop",
       "In training, a random part; otherwise the largest middle part of that shape, resized", size,
       plan_sized},
      {"random_flip",
       "In training, mirrors half of the images",
       {{"mode",
         word,
         "horizontal_and_vertical",
         {"horizontal", "vertical", "horizontal_and_vertical"}}},
       plan_same_size},
      {"random_translation", "In training, shifts by up to these fractions of the image",
       FieldList{{"height_factor", numbers}, {"width_factor", numbers}} + filling, plan_same_size},
      {"random_rotation", "In training, turns by up to this fraction of a full turn",
       FieldList{{"factor", numbers}} + filling, plan_same_size},
      {"random_zoom", "In training, zooms by up to these fractions; without a width, evenly",
       FieldList{{"height_factor", numbers}, {"width_factor", numbers, Json::array()}} + filling,
       plan_same_size},
      {"random_brightness", "In training, adds or subtracts up to this fraction of `value_range`",
       recoloring, plan_recoloring},
      {"random_contrast",
       "In training, multiplies the contrast by a number from 1 less the first `factor` to 1 plus "
       "the last",
       recoloring + FieldList{{"same_in_batch", flag, false}}, plan_recoloring},
  };
  for (LayerType& type : augmentations) {
    type.traits = {.stochastic = true, .augmentation = true};
    types.push_back(std::move(type));
  }
  for (LayerType& type : types) {
    type.fields = type.fields + layout_field();
    type.traits.axes = 2;
  }
  return types;
}

}  // namespace deepassay
