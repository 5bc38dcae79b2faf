#include <ATen/ops/linalg_qr.h>

#include <algorithm>
#include <cmath>

#include "engine/compute_scope.hpp"
#include "engine/engine.hpp"
#include "engine/tensor.hpp"

namespace deepassay::engine {
namespace {

using Kind = Initializer::Kind;

/// Returns a random orthogonal matrix (Saxe et al.), whose columns are the last axis.
std::vector<float> orthogonal(const Shape& shape, Random& random) {
  const std::int64_t columns = shape.back();
  const std::int64_t rows = static_cast<std::int64_t>(element_count(shape)) / columns;
  const Tensor normal = host_tensor({std::max(rows, columns), std::min(rows, columns)});
  for (float& value : floats_of(normal)) value = random.normal();
  const auto [q, r] = at::linalg_qr(normal);
  const Tensor uniform = q * r.diagonal().sign();
  return to_floats(rows < columns ? uniform.t() : uniform);
}

float standard_draw(Kind kind, Random& random) {
  if (kind == Kind::constant) return 0;
  if (kind == Kind::uniform) return static_cast<float>((2 * random.uniform()) - 1);
  float value = random.normal();
  while (kind == Kind::truncated_normal && std::abs(value) > 2) value = random.normal();
  return value;
}

Array draw(const ParameterSpec& spec, Stream stream) {
  const Initializer& initializer = spec.initializer;
  Random random(stream);
  std::vector<float> values(element_count(spec.shape));
  if (initializer.kind == Kind::orthogonal) {
    values = orthogonal(spec.shape, random);
  } else if (initializer.kind == Kind::identity) {
    for (std::int64_t i = 0; i < std::ranges::min(spec.shape); ++i)
      values[i * (spec.shape[1] + 1)] = 1;
  } else {
    for (float& value : values) value = standard_draw(initializer.kind, random);
  }
  for (float& value : values) {
    value = static_cast<float>(initializer.centre + (initializer.spread * value));
  }
  if (spec.unit_forget_bias) {
    std::ranges::fill(std::span(values).subspan(values.size() / 4, values.size() / 4), 1.0F);
  }
  return {spec.shape, std::move(values)};
}

}  // namespace

Weights initial_weights(const Graph& graph, Stream stream, Weights given) {
  const ComputeScope scope;
  for (const auto& [name, layer, spec] : parameters_of(graph)) {
    if (!given.contains(name) && spec.initializer.kind != Kind::kept)
      given[name] = draw(spec, stream.child(name));
  }
  return given;
}

}  // namespace deepassay::engine
