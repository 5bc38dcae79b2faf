#pragma once

#include <optional>
#include <vector>

#include "engine/device.hpp"
#include "importers/model_file.hpp"

namespace deepassay {

struct PredictionRequest {
  ModelRequest model;
  /// The inputs are in the model file's own order and layout, and include the batch axis.
  std::vector<Array> inputs;
  bool with_gradients = false;
  /// The element of each sample's output to differentiate; by default its largest.
  std::optional<std::size_t> differentiated;
  engine::Device device;
};

struct Prediction {
  Array output;
  /// If gradients were requested, there is one for each input.
  std::vector<Array> gradients;
};

/// Runs a model file with its own weights. Throws InputError if the file or the inputs are
/// unusable.
Prediction predict_from_file(PredictionRequest request);

}  // namespace deepassay
