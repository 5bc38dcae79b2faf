#pragma once

#include "engine/engine.hpp"

// Random sequential networks, with data and a recipe.
namespace deepassay::engine {

/// Any layers, layout, loss and options that a chain or a stack can meet. It trains for 2 epochs.
Training random_training(Random& random);

DataView random_rows(const Shape& sample, std::int64_t rows, const Task& task, Random& random);

/// The largest difference over the larger of 1 and the size of `right`; infinite for a lone NaN.
double difference(std::span<const float> left, std::span<const float> right);
/// Of the weights and the curves. Infinite if only one diverged.
double difference(const Trained& left, const Trained& right);

}  // namespace deepassay::engine
