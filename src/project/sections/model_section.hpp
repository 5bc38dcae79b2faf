#pragma once

#include "formats/setting.hpp"
#include "importers/model_file.hpp"

// The `model:` section. Inputs that it leaves open take the shapes of the data's samples. All throw
// InputError.
namespace deepassay {

bool names_model_file(const Setting& model);

// These two read a section that names a file.
ModelRequest read_model_request(const Setting& model, const Path& folder);
ImportedModel read_model_file(const Setting& model, const Path& folder,
                              const SampleShapes& samples);

/// Reads a section that lists layers.
Graph read_listed_model(const Setting& model, const SampleShapes& samples);

}  // namespace deepassay
