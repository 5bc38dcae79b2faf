#pragma once

#include <map>
#include <string_view>

#include "core/random.hpp"

namespace at {
class Tensor;
}
namespace c10 {
struct TensorImpl;
}

namespace deepassay::engine {

/// For each embedding table, the squares of its gradients, summed over the lookups.
using LookupSquares = std::map<const c10::TensorImpl*, at::Tensor>;

/// One run of the network on a batch, or on a part of one.
struct Pass {
  bool training = false;
  /// The random stream of this step.
  Stream stream{0};
  /// Where the part starts in its batch.
  std::size_t first_row = 0;
  /// If this is set, the backward pass adds the squared embedding gradients to it.
  LookupSquares* squares = nullptr;

  /// Returns a layer's generator for one row of the part, the same however the batch is split.
  Random draws(std::string_view layer, std::int64_t row) const {
    return Random(stream.child(layer).child(first_row + static_cast<std::size_t>(row)));
  }
};

}  // namespace deepassay::engine
