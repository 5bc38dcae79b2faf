#pragma once

#include <algorithm>

#include "core/interrupt.hpp"
#include "engine/network/network.hpp"

// Arrays are fed to a network in batches that fit its activation budget.
namespace deepassay::engine {

inline Tensor rows_of(const Array& array, Shape sample, std::size_t first, std::size_t count,
                      const Device& device) {
  const std::size_t offset = first * element_count(sample);
  sample.insert(sample.begin(), static_cast<std::int64_t>(count));
  const Tensor batch = host_tensor(sample);
  array.copy_as_float(offset, floats_of(batch));
  return to_device(batch, device);
}

/// Calls `visit` with each batch of the inputs, its first row and its length.
template <class Visit>
void for_each_batch(const Network& network, const Graph& graph, std::span<const Array> inputs,
                    const Device& device, const Visit& visit) {
  const std::size_t rows = inputs[0].rows();
  // The cap of 256 rows is that of Network::evaluate(), so both split the rows alike.
  const std::size_t part = std::min<std::size_t>(256, network.rows_at_once());
  for (std::size_t first = 0; first < rows; first += part) {
    throw_if_interrupted();
    const std::size_t count = std::min(part, rows - first);
    std::vector<Tensor> batch;
    batch.reserve(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      batch.push_back(rows_of(inputs[i], graph.inputs[i].shape, first, count, device));
    visit(batch, first, count);
  }
}

}  // namespace deepassay::engine
