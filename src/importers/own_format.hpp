#pragma once

#include "importers/model_file.hpp"

// Our model format keeps the graph in NAME.json and its weights in NAME.safetensors.
namespace deepassay {

inline constexpr int model_format_version = 1;

bool is_own_format(const Json& document);

/// Imports a parsed JSON document. Throws InputError for another version or damaged content.
ImportedModel import_own_format(const Json& document, const ModelRequest& request);

/// Writes both files. Throws the errors of the two functions below, and RunError.
void save_own_format(const ImportedModel& model, const Path& path);

/// Throws InputError unless the path ends in .json.
void require_own_format_name(const Path& path);

/// Throws InputError if saving there would replace a file of the user's, or an input.
void require_room_for_model(const Path& path);

}  // namespace deepassay
