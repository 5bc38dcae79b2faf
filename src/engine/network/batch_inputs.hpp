#pragma once

#include <optional>
#include <span>

#include "data/task.hpp"
#include "data/view.hpp"
#include "engine/tensor.hpp"

// These functions turn rows of a data set into tensors on a device.
namespace deepassay::engine {

struct Rows {
  const DataView& data;
  std::span<const std::size_t> positions;
  /// This stream is passed to DataView::gather(), for augmentation and noise.
  std::optional<Stream> draws;
};

/// Returns one input for several lists of rows, concatenated. A GPU keeps whole data sets, up to 4
/// GB in all, so only row numbers are sent to it unless the rows are augmented or noisy.
Tensor input_tensor(std::span<const Rows> lists, std::size_t input, Shape sample,
                    const Device& device);

/// Returns the targets of the rows, with class labels one-hot encoded. Masks keep their labels.
Tensor target_tensor(std::span<const Rows> lists, const Task& task, const Device& device);

inline Tensor target_tensor(const Rows& rows, const Task& task, const Device& device) {
  return target_tensor({&rows, 1}, task, device);
}

}  // namespace deepassay::engine
