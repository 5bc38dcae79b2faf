#pragma once

#include "engine/device.hpp"
#include "project/subject.hpp"

// What `check` tells of a subject, as the JSON of its result.
namespace deepassay {

/// Inputs, and layers as users know them, with their shapes and parameters.
Json describe_graph(const Graph& graph);

/// For each set: its rows, classes, overlap with the training set, and the score of the model
/// file's weights.
Json describe_sets(const Subject& subject, const engine::Device& device);

}  // namespace deepassay
