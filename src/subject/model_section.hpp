#pragma once

#include <vector>

#include "formats/setting.hpp"
#include "model/graph.hpp"

namespace deepassay {

/// Reads the `model:` section. Inputs that it leaves out take the shapes of the data's samples.
/// Throws InputError.
Graph read_model(const Setting& model, const std::vector<Shape>& sample_shapes);

}  // namespace deepassay
