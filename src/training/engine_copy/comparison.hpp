#pragma once

#include "project/project.hpp"
#include "training/engine_copy/copy_check.hpp"

// These functions compare a captured subject with what the framework itself computed. They throw
// InputError if the captured files cannot be used.
namespace deepassay {

struct FrameworkComparison {
  CopyCheck check;
  /// Each entry describes one difference that rounding cannot explain.
  Names disagreements;
};

/// `capture` is the entry of that name in a survey's description, and names files in `survey`.
FrameworkComparison compare_with_framework(const Subject& subject, const Json& capture,
                                           const Path& survey);

/// Loads one of the models that a survey saved: "start", "before", "after" or "model".
ImportedModel load_captured(const Json& capture, const char* key, const Path& survey);

/// The layers whose first weights the script loads, and those whose weights it draws at random.
struct LayerOrigins {
  Names loaded;
  Names drawn;
};

/// Sorts the layers with weights by how they start, from two runs with different seeds.
LayerOrigins sort_by_origin(const ImportedModel& one, const ImportedModel& other);

}  // namespace deepassay
