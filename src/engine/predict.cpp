#include <c10/core/GradMode.h>

#include <algorithm>

#include "core/interrupt.hpp"
#include "engine/compute_scope.hpp"
#include "engine/engine.hpp"
#include "engine/network.hpp"

namespace deepassay::engine {
namespace {

Tensor rows_of(const Array& array, Shape sample, std::size_t first, std::size_t count,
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

}  // namespace

Array predict(const Graph& graph, const Weights& weights, std::span<const Array> inputs,
              const Device& device) {
  const ComputeScope scope;
  const c10::NoGradGuard no_gradients;
  const Network network(graph, weights, device);
  std::vector<float> outputs;
  for_each_batch(network, graph, inputs, device, [&](const auto& batch, auto, auto) {
    append_floats(outputs, network.forward(batch, Pass{}).values);
  });
  Shape shape = output_shape(graph);
  shape.insert(shape.begin(), static_cast<std::int64_t>(inputs[0].rows()));
  return {shape, std::move(outputs)};
}

std::vector<Array> input_gradients(const Graph& graph, const Weights& weights,
                                   std::span<const Array> inputs, const Array& directions,
                                   const Device& device) {
  const ComputeScope scope;
  const Network network(graph, weights, device);
  const Shape output = output_shape(graph);
  std::vector<std::vector<float>> found(inputs.size());
  for_each_batch(network, graph, inputs, device,
                 [&](const std::vector<Tensor>& batch, std::size_t first, std::size_t count) {
                   for (const Tensor& input : batch) input.set_requires_grad(true);
                   const std::vector<Tensor> gradients =
                       gradients_of(network.forward(batch, Pass{}).values,
                                    rows_of(directions, output, first, count, device), batch);
                   for (std::size_t i = 0; i < found.size(); ++i)
                     append_floats(found[i], gradients[i]);
                 });
  std::vector<Array> arrays;
  arrays.reserve(found.size());
  for (std::size_t i = 0; i < found.size(); ++i)
    arrays.emplace_back(inputs[i].shape(), std::move(found[i]));
  return arrays;
}

}  // namespace deepassay::engine
