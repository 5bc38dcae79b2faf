#pragma once

#include <optional>
#include <span>

#include "formats/onnx_file.hpp"
#include "importers/model_file.hpp"

// These functions throw InputError if the graph is unsupported or fails on its inputs.
namespace deepassay {

/// Turns the inputs that the request gives numbers for into constants, and adds the requested
/// output if it is an inner value.
OnnxFile as_requested(OnnxFile file, const ModelRequest& request);

/// Removes the inputs without any axis that this output does not depend on.
void drop_unused_scalars(OnnxFile& file, const std::string& output);

/// Runs the file on one sample, so that all arithmetic on shapes becomes constants, and turns the
/// rest into layers. The result is checked against the file on a batch.
ImportedModel import_onnx(OnnxFile file, const ModelRequest& request);

/// Runs the file as it is written, on whole arrays, and gives one of its outputs.
Array run_onnx(OnnxFile file, std::span<const Array> inputs, std::size_t output);

}  // namespace deepassay
