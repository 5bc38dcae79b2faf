#pragma once

#include "formats/setting.hpp"
#include "importers/model_file.hpp"

// These functions read the `model:` section, and throw InputError if it is not valid. Inputs
// without a declared shape take the shape of the data's samples.
namespace deepassay {

bool names_model_file(const Setting& model);

/// Returns the values that the section gives to a model file's scalar inputs.
std::map<std::string, double> read_constants(const Setting& model);

// These two read a section that names a file.
ModelRequest read_model_request(const Setting& model, const Path& folder);
ImportedModel read_model_file(const Setting& model, const Path& folder,
                              const SampleShapes& samples);

/// Reads a section that lists layers.
Graph read_listed_model(const Setting& model, const SampleShapes& samples);

}  // namespace deepassay
