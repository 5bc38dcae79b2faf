#pragma once

#include "engine/batch_inputs.hpp"
#include "engine/engine.hpp"
#include "engine/network_node.hpp"

// What a recipe adds to the plain loss: weights of rows, smoothing and penalties.
namespace deepassay::engine {

/// How much each row counts in its batch's loss.
std::vector<float> row_shares(const Training& training, std::span<const std::size_t> positions);

Tensor training_targets(const Training& training, std::span<const Rows> lists,
                        const Device& device);

/// One sum for each of the `instances` that the parameters hold along their first axis.
std::vector<double> penalties(std::span<const Parameter> parameters, std::int64_t instances);

/// Replaces the gradients, which are those of the trainable parameters.
void add_penalty_gradients(std::span<const Parameter> parameters, std::vector<Tensor>& gradients);

}  // namespace deepassay::engine
