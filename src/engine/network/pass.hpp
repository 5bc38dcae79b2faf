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

/// Maps each embedding table to its squared gradients, summed over the lookups.
using LookupSquares = std::map<const c10::TensorImpl*, at::Tensor>;

/// What the layers' activity penalties add to the loss of a batch.
struct ActivityLoss {
  std::size_t batch_rows = 0;
  double sum = 0;
};

/// One run of the network on a batch, or on a part of one.
struct Pass {
  bool training = false;
  Stream stream{0};
  /// If the batch is split, this is the index of the part's first row in the batch.
  std::size_t first_row = 0;
  /// If this is set, the backward pass adds the squared embedding gradients to it.
  LookupSquares* squares = nullptr;
  /// A plan for training adds its activity penalties to this.
  ActivityLoss* activity = nullptr;

  /// Returns a layer's generator for one row of the part, the same however the batch is split.
  Random draws(std::string_view layer, std::int64_t row) const {
    return Random(stream.child(layer).child(first_row + static_cast<std::size_t>(row)));
  }
};

}  // namespace deepassay::engine
