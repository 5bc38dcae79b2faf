#pragma once

#include "engine/engine.hpp"

// Random networks, with data and a recipe.
namespace deepassay::engine {

/// A sequential network with any layout, loss and options that a stack can meet. It trains for 2
/// epochs.
Training random_training(Random& random);

/// A network of random_graph(). It trains for 2 epochs.
Training random_branching_training(Random& random);
/// Most windows of its convolution hold only zeros, and its biases start at 0.
Training training_on_a_black_background(Random& random);

/// The inputs are standard normal, or else ids below `ids`.
DataView random_rows(const Shape& sample, std::int64_t rows, const Task& task, Random& random,
                     std::size_t ids = 0);

/// The largest difference over the larger of 1 and the size of `right`; infinite for a lone NaN.
double difference(std::span<const float> left, std::span<const float> right);
/// Of the weights and the curves. Infinite if only one diverged.
double difference(const Trained& left, const Trained& right);

}  // namespace deepassay::engine
