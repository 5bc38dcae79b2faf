#pragma once

#include "importers/model_file.hpp"

namespace deepassay {

/// The file that maps the weights of a model in our format back to its PyTorch state dict.
Path state_map_beside(Path model);

/// Writes the model of `source`, which was imported as `model`, with other weights and in its own
/// format. The name is `stem` with that format's ending. A model that came from PyTorch becomes a
/// state dict. Returns the file, or nothing for any other in our own format. Throws InputError if
/// the format cannot take the weights, and RunError.
std::optional<Path> save_copy(const ModelRequest& source, const ImportedModel& model,
                              const Weights& weights, const Path& stem);

}  // namespace deepassay
