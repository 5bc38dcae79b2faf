// Layers that add chance in training.
#include <cmath>

#include "core/platform.hpp"
#include "engine/layers/operation.hpp"
#include "model/layers/elementwise.hpp"

namespace deepassay::engine {
namespace {

/// Hashes each element's position, which vectorises where a sequential generator does not, and
/// gives a batch the same mask however it is split.
DEEPASSAY_VECTORIZED
void fill_mask(std::span<float> mask, std::uint64_t key, std::size_t first, double rate) {
  const auto dropped_below = static_cast<std::uint32_t>(rate * 0x1p32);
  const auto scale = static_cast<float>(1 / (1 - rate));
  const auto offset = static_cast<std::uint32_t>(key + first);
  const auto salt = static_cast<std::uint32_t>(key >> 32U);
  for (std::size_t i = 0; i < mask.size(); ++i) {
    std::uint32_t bits = (offset + static_cast<std::uint32_t>(i)) * 0x9e3779b1U;
    bits = (bits ^ (bits >> 16U) ^ salt) * 0x85ebca6bU;
    bits = (bits ^ (bits >> 13U)) * 0xc2b2ae35U;
    mask[i] = (bits ^ (bits >> 16U)) < dropped_below ? 0 : scale;
  }
}

Tensor normal_like(const Tensor& x, const Pass& pass, std::string_view layer) {
  const Tensor noise = host_tensor(x.sizes().vec());
  const std::span<float> values = floats_of(noise);
  const std::int64_t size = x.numel() / x.size(0);
  for (std::int64_t row = 0; row < x.size(0); ++row) {
    Random random = pass.draws(layer, row);
    for (float& value : values.subspan(row * size, size)) value = random.normal();
  }
  return noise.to(x.device());
}

Operation make_dropout(const LayerContext& context, const Device& /*device*/) {
  return [name = context.layer.name, rate = context.layer.get<double>("rate"),
          shape = dropout_mask_shape(context)](const Arguments& in) {
    const Tensor& x = in.inputs[0];
    return in.pass.training && rate > 0 ? x * dropout_mask(in.pass, name, x, shape, rate) : x;
  };
}

/// Klambauer et al.: dropped values go to selu's floor, and all are then scaled and shifted back.
Operation make_alpha_dropout(const LayerContext& context, const Device& /*device*/) {
  constexpr double floor = -1.7580993408473766;
  const auto rate = context.layer.get<double>("rate");
  const double scale = 1 / std::sqrt((1 - rate) * (1 + (rate * floor * floor)));
  return [=, name = context.layer.name, shape = dropout_mask_shape(context)](const Arguments& in) {
    const Tensor& x = in.inputs[0];
    if (!in.pass.training) return x;
    const Tensor dropped = dropout_mask(in.pass, name, x, shape, rate) == 0;
    return (x.masked_fill(dropped, floor) - (floor * rate)) * scale;
  };
}

Operation make_gaussian_dropout(const LayerContext& context, const Device& /*device*/) {
  const auto rate = context.layer.get<double>("rate");
  return
      [deviation = std::sqrt(rate / (1 - rate)), name = context.layer.name](const Arguments& in) {
        const Tensor& x = in.inputs[0];
        return in.pass.training ? x * ((normal_like(x, in.pass, name) * deviation) + 1) : x;
      };
}

Operation make_gaussian_noise(const LayerContext& context, const Device& /*device*/) {
  return [deviation = context.layer.get<double>("stddev"),
          name = context.layer.name](const Arguments& in) {
    const Tensor& x = in.inputs[0];
    return in.pass.training ? x + (normal_like(x, in.pass, name) * deviation) : x;
  };
}

}  // namespace

Tensor dropout_mask(const Pass& pass, std::string_view layer, const Tensor& like,
                    const Shape& sample, double rate) {
  Shape shape = sample;
  shape.insert(shape.begin(), like.size(0));
  const Tensor mask = host_tensor(shape);
  fill_mask(floats_of(mask), pass.stream.child(layer).key(), pass.first_row * element_count(sample),
            rate);
  return mask.to(like.device());
}

Implementations dropout_layers() {
  return {{"dropout", make_dropout},
          {"spatial_dropout", make_dropout},
          {"alpha_dropout", make_alpha_dropout},
          {"gaussian_dropout", make_gaussian_dropout},
          {"gaussian_noise", make_gaussian_noise}};
}

}  // namespace deepassay::engine
