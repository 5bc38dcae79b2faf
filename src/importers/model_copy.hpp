#pragma once

#include "importers/model_file.hpp"

namespace deepassay {

/// The file that maps the weights of a model in our format back to its PyTorch state dict.
Path state_map_beside(Path model);

/// Saves the model of `source`, imported as `model`, with other weights in its original format. The
/// file name is `stem` plus that format's extension. A model from PyTorch becomes a state dict.
/// Returns the file, or nothing for any other model in our own format. Throws InputError if the
/// format cannot hold the weights, and RunError.
std::optional<Path> save_copy(const ModelRequest& source, const ImportedModel& model,
                              const Weights& weights, const Path& stem);

}  // namespace deepassay
