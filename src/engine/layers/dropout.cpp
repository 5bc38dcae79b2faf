#include "core/platform.hpp"
#include "engine/layers/operation.hpp"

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

}  // namespace

Operation make_dropout(const LayerContext& context, const Device& device) {
  return [device, name = context.layer.name, rate = context.layer.get<double>("rate"),
          sample_size = element_count(context.inputs[0])](const Arguments& in) {
    const Tensor& x = in.inputs[0];
    if (!in.pass.training || rate == 0) return x;
    const Tensor mask = host_tensor(x.sizes().vec());
    fill_mask(floats_of(mask), in.pass.stream.child(name).key(), in.pass.first_row * sample_size,
              rate);
    return x * to_device(mask, device);
  };
}

}  // namespace deepassay::engine
