#include <c10/core/GradMode.h>

#include "engine/compute_scope.hpp"
#include "engine/engine.hpp"
#include "engine/inference/batches.hpp"

namespace deepassay::engine {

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
