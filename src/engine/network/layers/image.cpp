// Layers that resize, crop, move or recolour images.
#include <ATen/ops/grid_sampler.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/network/layers/operation.hpp"
#include "model/layers/window.hpp"

namespace deepassay::engine {
namespace {

/// Runs `change` on the input in channels-first order.
template <class Change>
Operation in_torch_order(const LayerContext& context, const Change& change) {
  return [change, layout = context.layout](const LayerArguments& in) {
    return from_torch_order(change(to_torch_order(in.inputs[0], layout), in.pass), layout);
  };
}

Tensor resize(Tensor x, const Shape& size, ResizeMethod method) {
  for (std::int64_t axis = 2; axis < x.dim(); ++axis) {
    if (x.size(axis) == size[axis - 2]) continue;
    x = resample_axis(x, axis, resize_taps(x.size(axis), size[axis - 2], method));
  }
  return x;
}

ResizeMethod method_of(const Layer& layer) {
  const auto name = layer.get<std::string>("interpolation");
  if (name == "nearest") return ResizeMethod::nearest;
  if (name == "bilinear_from_corner") return ResizeMethod::bilinear_from_corner;
  return layer.fields.value("antialias", false) ? ResizeMethod::antialias : ResizeMethod::bilinear;
}

Shape size_of(const Layer& layer) {
  return {layer.get<std::int64_t>("height"), layer.get<std::int64_t>("width")};
}

Operation make_resizing(const LayerContext& context, const Device& /*device*/) {
  const Shape output = layer_type(context.layer.type).plan(context).output;
  const Shape size = Lattice::of({context.layer, {output}, context.layout}).lengths;
  return in_torch_order(context,
                        [size, method = method_of(context.layer)](const Tensor& x, const Pass&) {
                          return resize(x, size, method);
                        });
}

Tensor middle(const Tensor& x, const Shape& size) {
  return x.narrow(2, (x.size(2) - size[0]) / 2, size[0])
      .narrow(3, (x.size(3) - size[1]) / 2, size[1]);
}

bool covers(const Tensor& x, const Shape& size) {
  return x.size(2) >= size[0] && x.size(3) >= size[1];
}

/// Crops the largest central region with the aspect ratio of `size`, and resizes it to `size`.
Tensor fit(const Tensor& x, const Shape& size) {
  const Shape part{std::clamp<std::int64_t>(x.size(3) * size[0] / size[1], 1, x.size(2)),
                   std::clamp<std::int64_t>(x.size(2) * size[1] / size[0], 1, x.size(3))};
  return resize(middle(x, part), size, ResizeMethod::bilinear);
}

Operation make_center_crop(const LayerContext& context, const Device& /*device*/) {
  return in_torch_order(context, [size = size_of(context.layer)](const Tensor& x, const Pass&) {
    return covers(x, size) ? middle(x, size) : fit(x, size);
  });
}

/// As in Keras, the whole batch is cropped at the same position.
Operation make_random_crop(const LayerContext& context, const Device& /*device*/) {
  return in_torch_order(context, [size = size_of(context.layer), name = context.layer.name](
                                     const Tensor& x, const Pass& pass) {
    if (!pass.training || !covers(x, size)) return fit(x, size);
    Random random(pass.stream.child(name));
    Tensor part = x;
    for (const std::int64_t axis : {2, 3}) {
      const std::size_t start = random.below(x.size(axis) - size[axis - 2] + 1);
      part = part.narrow(axis, static_cast<std::int64_t>(start), size[axis - 2]);
    }
    return part;
  });
}

Operation make_random_flip(const LayerContext& context, const Device& /*device*/) {
  const auto mode = context.layer.get<std::string>("mode");
  Shape axes;
  if (mode != "horizontal") axes.push_back(2);
  if (mode != "vertical") axes.push_back(3);
  return in_torch_order(context, [axes, name = context.layer.name](Tensor x, const Pass& pass) {
    if (!pass.training) return x;
    for (const std::int64_t axis : axes) {
      const Tensor stays = dropout_mask(pass, name + std::to_string(axis), x, {1, 1, 1}, 0.5);
      x = x.where(stays != 0, x.flip(axis));
    }
    return x;
  });
}

/// Moves each image by an affine map of its own.
class RandomWarp {
 public:
  explicit RandomWarp(Layer layer)
      : layer_(std::move(layer)), filling_(layer_.get<std::string>("fill_mode")) {}

  Tensor operator()(const Tensor& x, const Pass& pass) const {
    if (!pass.training) return x;
    const Tensor grid = host_tensor({x.size(0), x.size(2), x.size(3), 2});
    for (std::int64_t row = 0; row < x.size(0); ++row) {
      Random random = pass.draws(layer_.name, row);
      fill_grid(draw_map(random, x), x.size(2), x.size(3), floats_of(grid[row]));
    }
    const auto fill = layer_.get<double>("fill_value");
    // LibTorch's padding modes are 0 for zeros, 1 for the nearest cell and 2 for reflection.
    const std::int64_t outside = filling_ == "reflect" ? 2 : std::int64_t{filling_ != "constant"};
    const bool nearest = layer_.get<std::string>("interpolation") == "nearest";
    return at::grid_sampler(x - fill, grid.to(x.device()), nearest ? 1 : 0, outside, false) + fill;
  }

 private:
  /// Maps an output pixel to its source. Both are measured from the image's centre.
  struct Map {
    double xx = 1, xy = 0, yx = 0, yy = 1, x = 0, y = 0;
  };

  double draw(Random& random, const char* field) const {
    const auto range = layer_.get<std::vector<double>>(field);
    if (range.empty()) return 0;
    return random.between(range.size() == 1 ? -range[0] : range[0], range.back());
  }

  Map draw_map(Random& random, const Tensor& images) const {
    if (layer_.type == "random_rotation") {
      const double angle = 2 * std::numbers::pi * draw(random, "factor");
      return {std::cos(angle), -std::sin(angle), std::sin(angle), std::cos(angle)};
    }
    const double vertical = draw(random, "height_factor");
    const double horizontal =
        layer_.fields.at("width_factor").empty() ? vertical : draw(random, "width_factor");
    if (layer_.type == "random_zoom") return {.xx = 1 + horizontal, .yy = 1 + vertical};
    return {.x = -horizontal * static_cast<double>(images.size(3)),
            .y = -vertical * static_cast<double>(images.size(2))};
  }

  void fill_grid(const Map& map, std::int64_t rows, std::int64_t columns,
                 std::span<float> grid) const {
    const bool wraps = filling_ == "wrap";
    const auto centred = [](std::int64_t index, std::int64_t length) {
      return static_cast<double>((2 * index) + 1 - length) / 2;
    };
    // The sampling grid's coordinates run from -1 to 1 across the image.
    const auto scaled = [&](double place, std::int64_t length) {
      const double fraction = 2 * place / static_cast<double>(length);
      return static_cast<float>(wraps ? std::remainder(fraction, 2) : fraction);
    };
    auto cell = grid.begin();
    for (std::int64_t index = 0; index < rows * columns; ++index) {
      const double x = centred(index % columns, columns);
      const double y = centred(index / columns, rows);
      *cell++ = scaled((map.xx * x) + (map.xy * y) + map.x, columns);
      *cell++ = scaled((map.yx * x) + (map.yy * y) + map.y, rows);
    }
  }

  Layer layer_;
  std::string filling_;
};

Operation make_random_warp(const LayerContext& context, const Device& /*device*/) {
  return in_torch_order(context, RandomWarp(context.layer));
}

/// Draws a number for each image, shaped so that it applies to all of the image's values.
Tensor draw_for_images(const Layer& layer, const Tensor& x, const Pass& pass, double least,
                       double most) {
  const bool is_shared = layer.fields.value("same_in_batch", false);
  const Tensor drawn = host_tensor({x.size(0), 1, 1, 1});
  for (std::int64_t row = 0; row < x.size(0); ++row) {
    Random random = is_shared ? Random(pass.stream.child(layer.name)) : pass.draws(layer.name, row);
    floats_of(drawn)[row] = static_cast<float>(random.between(least, most));
  }
  return drawn.to(x.device());
}

Operation make_random_brightness(const LayerContext& context, const Device& /*device*/) {
  return in_torch_order(context, [layer = context.layer](const Tensor& x, const Pass& pass) {
    if (!pass.training) return x;
    const auto factor = layer.get<std::vector<double>>("factor");
    const auto range = layer.get<std::vector<double>>("value_range");
    const double least = factor.size() == 1 ? -factor[0] : factor[0];
    const Tensor change = draw_for_images(layer, x, pass, least, factor.back());
    return (x + (change * (range[1] - range[0]))).clamp(range[0], range[1]);
  });
}

Operation make_random_contrast(const LayerContext& context, const Device& /*device*/) {
  return in_torch_order(context, [layer = context.layer](const Tensor& x, const Pass& pass) {
    if (!pass.training) return x;
    const auto factor = layer.get<std::vector<double>>("factor");
    const auto range = layer.get<std::vector<double>>("value_range");
    const Tensor mean = x.mean({2, 3}, true);
    const Tensor contrast = draw_for_images(layer, x, pass, 1 - factor[0], 1 + factor.back());
    return (((x - mean) * contrast) + mean).clamp(range[0], range[1]);
  });
}

}  // namespace

Implementations image_layers() {
  return {{"up_sampling", make_resizing},
          {"resizing", make_resizing},
          {"center_crop", make_center_crop},
          {"random_crop", make_random_crop},
          {"random_flip", make_random_flip},
          {"random_translation", make_random_warp},
          {"random_rotation", make_random_warp},
          {"random_zoom", make_random_warp},
          {"random_brightness", make_random_brightness},
          {"random_contrast", make_random_contrast}};
}

}  // namespace deepassay::engine
