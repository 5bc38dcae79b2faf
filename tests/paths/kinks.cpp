#include "kinks.hpp"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/compute_scope.hpp"
#include "engine/network/network.hpp"
#include "engine/training/training_loop.hpp"
#include "model/layers/window.hpp"

namespace deepassay::engine {
namespace {

/// The lead of the maximum in one window. Zeros that tie come from a ReLU, whose own inputs are
/// measured, and pass no gradient whichever of them wins.
float lead_in(std::span<const float> plane, const Window& window, std::int64_t row,
              std::int64_t column) {
  const auto cells = [](const WindowAxis& axis, std::int64_t output) {
    const std::int64_t first = (output * axis.stride) - axis.pad_before;
    return index_range(std::max<std::int64_t>(0, first), std::min(axis.input, first + axis.size));
  };
  float best = -HUGE_VALF;
  float second = -HUGE_VALF;
  for (const std::size_t y : cells(window.rows, row)) {
    for (const std::size_t x : cells(window.columns, column)) {
      const float value = plane[(y * window.columns.input) + x];
      second = std::max(second, std::min(best, value));
      best = std::max(best, value);
    }
  }
  return best == 0 && second == 0 ? HUGE_VALF : best - second;
}

double distance_in(const NetworkNode& node, const Tensor& input) {
  const bool pools = node.layer.traits().max_pooling;
  const std::string function = node.layer.fields.value("function", "");
  if (!pools && !function.starts_with("relu")) return HUGE_VAL;
  const std::vector<float> values = to_floats(pools ? to_torch_order(input, node.layout) : input);
  float least = HUGE_VALF;
  if (pools) {
    const Window window = Sliding::of(node.context(), "pool_size").plane();
    const std::size_t area = window.rows.input * window.columns.input;
    for (std::size_t first = 0; first < values.size(); first += area) {
      for (std::int64_t cell = 0; cell < window.rows.output * window.columns.output; ++cell) {
        least =
            std::min(least, lead_in(std::span(values).subspan(first, area), window,
                                    cell / window.columns.output, cell % window.columns.output));
      }
    }
  } else {
    for (const float value : values)
      least = std::min({least, std::abs(value), function == "relu6" ? std::abs(value - 6) : least});
  }
  const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  return least == 0 ? 0 : least / std::sqrt(squares / static_cast<double>(values.size()));
}

}  // namespace

double distance_to_kink(const Training& training) {
  const ComputeScope scope;
  const Device device{.general_path = true};
  const std::unique_ptr<InstanceGroup> instance = make_single_instance(training, device);
  TrainingLoop loop(training, *instance, 0);
  double least = HUGE_VAL;
  const auto measure = [&](const TrainingBatch& batch) {
    const c10::NoGradGuard no_gradients;
    const Network network(training.graph, instance->weights(0), device);
    const Rows rows{training.data, batch.positions, batch.stream};
    std::vector values{input_tensor({&rows, 1}, 0, training.graph.inputs[0].shape, device)};
    for (const NetworkNode& node : network.nodes_before_output()) {
      std::vector<Tensor> arguments;
      arguments.reserve(node.inputs.size());
      for (const std::size_t input : node.inputs) arguments.push_back(values[input]);
      least = std::min(least, distance_in(node, arguments[0]));
      std::ranges::move(node.run(arguments, {true, batch.stream}), std::back_inserter(values));
    }
  };
  for (std::int64_t epoch = 0; epoch < training.recipe.epochs; ++epoch) {
    loop.start_epoch(epoch);
    for (std::size_t step = 0; step < loop.steps(); ++step) {
      const TrainingBatch batch = loop.batch_at(step);
      measure(batch);
      instance->step({&batch, 1}, 0);
    }
  }
  return least;
}

}  // namespace deepassay::engine
