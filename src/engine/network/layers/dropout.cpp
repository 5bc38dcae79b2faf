// Layers that draw random numbers in training.
#include "engine/network/layers/dropout.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/tensor.h>

#include <cmath>

#include "engine/kernels/elementwise.hpp"
#include "model/layers/elementwise.hpp"

namespace deepassay::engine {
namespace {

DropoutDraw draw_of(const Pass& pass, std::string_view layer, const Shape& sample, double rate) {
  return {pass.stream.child(layer).key(), pass.first_row * element_count(sample), rate};
}

Tensor normal_like(const Tensor& x, const Pass& pass, std::string_view layer) {
  const Tensor noise = host_tensor(x.sizes().vec());
  const std::span<float> values = floats_of(noise);
  const std::int64_t size = x.numel() / x.size(0);
  for (std::int64_t row = 0; row < x.size(0); ++row) {
    Random random = pass.draws(layer, row);
    for (float& value : values.subspan(row * size, size)) value = random.normal();
  }
  return noise.to(x.device(), true);
}

Operation make_dropout(const LayerContext& context, const Device& /*device*/) {
  return [name = context.layer.name, rate = context.layer.get<double>("rate"),
          shape = dropout_mask_shape(context)](const LayerArguments& in) {
    const Tensor& x = in.inputs[0];
    return in.pass.training && rate > 0 ? x * dropout_mask(in.pass, name, x, shape, rate) : x;
  };
}

/// As in Klambauer et al., dropped values go to SELU's floor; all are then rescaled and shifted.
Operation make_alpha_dropout(const LayerContext& context, const Device& /*device*/) {
  constexpr double floor = -1.7580993408473766;
  const auto rate = context.layer.get<double>("rate");
  const double scale = 1 / std::sqrt((1 - rate) * (1 + (rate * floor * floor)));
  return [=, name = context.layer.name,
          shape = dropout_mask_shape(context)](const LayerArguments& in) {
    const Tensor& x = in.inputs[0];
    if (!in.pass.training) return x;
    const Tensor dropped = dropout_mask(in.pass, name, x, shape, rate) == 0;
    return (x.masked_fill(dropped, floor) - (floor * rate)) * scale;
  };
}

Operation make_gaussian_dropout(const LayerContext& context, const Device& /*device*/) {
  const auto rate = context.layer.get<double>("rate");
  return [deviation = std::sqrt(rate / (1 - rate)),
          name = context.layer.name](const LayerArguments& in) {
    const Tensor& x = in.inputs[0];
    return in.pass.training ? x * ((normal_like(x, in.pass, name) * deviation) + 1) : x;
  };
}

Operation make_gaussian_noise(const LayerContext& context, const Device& /*device*/) {
  return [deviation = context.layer.get<double>("stddev"),
          name = context.layer.name](const LayerArguments& in) {
    const Tensor& x = in.inputs[0];
    return in.pass.training ? x + (normal_like(x, in.pass, name) * deviation) : x;
  };
}

}  // namespace

Tensor dropout_mask(const Pass& pass, std::string_view layer, const Tensor& like,
                    const Shape& sample, double rate) {
  if (like.is_cuda()) return hashed_masks({&pass, 1}, layer, rate, like, sample);
  Shape shape = sample;
  shape.insert(shape.begin(), like.size(0));
  Tensor mask = host_tensor(shape).fill_(1);
  drop_out(draw_of(pass, layer, sample, rate), floats_of(mask));
  return mask;
}

// This is drop_out()'s hash. LibTorch lacks unsigned arithmetic, so it masks 64-bit integers.
Tensor hashed_masks(std::span<const Pass> passes, std::string_view layer, double rate,
                    const Tensor& like, const Shape& sample) {
  std::vector<std::int64_t> keys;
  for (const Pass& pass : passes) {
    const DropoutDraw draw = draw_of(pass, layer, sample, rate);
    keys.insert(keys.end(), {draw.offset, draw.salt});
  }
  const Tensor key = at::tensor(keys, at::kLong).view({-1, 2}).to(like.device(), true);
  const auto mixed = [](const Tensor& bits, std::uint32_t factor) {
    // As a signed number the factor gives the same low bits, and no overflow.
    return (bits * static_cast<std::int32_t>(factor)).bitwise_and(0xffffffffLL);
  };
  const auto folded = [](const Tensor& bits, int shift) {
    return bits.bitwise_xor(bits.bitwise_right_shift(shift));
  };
  Shape shape = sample;
  shape.insert(shape.begin(), like.size(0));
  const auto count = static_cast<std::int64_t>(element_count(shape) / passes.size());
  Tensor bits = (at::arange(count, key.options()) + key.narrow(1, 0, 1)).bitwise_and(0xffffffffLL);
  bits = mixed(bits, DropoutDraw::spreader);
  bits = mixed(folded(bits, 16).bitwise_xor(key.narrow(1, 1, 1)), DropoutDraw::first_mixer);
  bits = folded(mixed(folded(bits, 13), DropoutDraw::second_mixer), 16);
  const DropoutDraw any(0, 0, rate);
  return ((bits >= std::int64_t{any.dropped_below}).to(at::kFloat) * any.scale).view(shape);
}

Implementations dropout_layers() {
  return {{"dropout", make_dropout},
          {"spatial_dropout", make_dropout},
          {"alpha_dropout", make_alpha_dropout},
          {"gaussian_dropout", make_gaussian_dropout},
          {"gaussian_noise", make_gaussian_noise}};
}

}  // namespace deepassay::engine
