#pragma once

#include <optional>
#include <span>

#include "formats/onnx_file.hpp"
#include "importers/model_file.hpp"

// These functions throw InputError if the graph is unsupported or fails on its inputs.
namespace deepassay {

/// Runs the file on one sample, so that all arithmetic on shapes becomes constants, and turns the
/// rest into layers. The result is checked against the file on a batch.
ImportedModel import_onnx(OnnxFile file, const ModelRequest& request);

/// Runs the file as it is written, on whole arrays, and gives one of its outputs.
Array run_onnx(OnnxFile file, std::span<const Array> inputs, std::size_t output);

}  // namespace deepassay
