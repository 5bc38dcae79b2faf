#pragma once

#include "formats/hdf5.hpp"
#include "formats/zip.hpp"
#include "importers/model_file.hpp"

// These import Keras' three model formats, and throw InputError for a damaged or unsupported model.
namespace deepassay {

ImportedModel import_keras_archive(const Zip& archive, const ModelRequest& request);
ImportedModel import_keras_hdf5(const Hdf5& file, const ModelRequest& request);
ImportedModel import_keras_json(const Json& config, const ModelRequest& request);

/// Finds the weights file that belongs to a JSON architecture.
Path find_keras_weights(const ModelRequest& request);

/// The names of the layer classes, and of the functions on tensors, that can be imported.
Names keras_layer_classes();
Names keras_operations();

}  // namespace deepassay
