// The flags of the commands that take a model file.
#pragma once

#include "importers/model_file.hpp"
#include "project/options.hpp"

namespace deepassay::app {

/// Declares the positional argument "model", --weights, --model-output and --constant.
Options model_options(bool is_required);
Option input_shape_option();

std::map<std::string, double> model_constants(const Arguments& arguments);
ModelRequest model_request(const Arguments& arguments);

}  // namespace deepassay::app
