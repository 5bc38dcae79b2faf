#pragma once

#include "formats/onnx_file.hpp"

namespace deepassay::onnx_import {

inline bool is_from_scikit_learn(const OnnxFile& file) { return file.producer == "skl2onnx"; }

/// Replaces what skl2onnx writes around a neural network by ONNX's standard operators.
void replace_ml_operators(OnnxFile& file);

}  // namespace deepassay::onnx_import
