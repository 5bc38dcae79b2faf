// The flags of the commands that take a model file.
#pragma once

#include "importers/model_file.hpp"
#include "project/options.hpp"

namespace deepassay::app {

/// Declares the positional argument "model", --weights and --model-output.
Options model_options(bool is_required);
Option input_shape_option();

ModelRequest model_request(const Arguments& arguments);

}  // namespace deepassay::app
