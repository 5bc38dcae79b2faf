#pragma once

#include "project/project.hpp"

// Holds a captured subject against what the framework itself computed. All throw InputError.
namespace deepassay {

struct Comparison {
  /// The largest difference of the trained model's outputs, over their size.
  double outputs = 0;
  /// Of the script's first steps, without dropout.
  std::size_t steps = 0;
  /// The difference of their mean loss, over its size.
  double loss = 0;
  /// For the parameter where it is largest: the distance between the two results over the way
  /// moved.
  double weights = 0;
  std::string worst_parameter;

  Names disagreements() const;
  Json describe() const;
};

/// `capture` is that part of a survey's description, and names files in `survey`.
Comparison compare_with_framework(const Subject& subject, const Json& capture, const Path& survey);

/// One of the models that a survey saved: "start", "before", "after" or "model".
ImportedModel load_captured(const Json& capture, const char* key, const Path& survey);

struct Origins {
  Names loaded;
  Names drawn;
};

/// Sorts the layers with weights by how they start, from two runs with different seeds.
Origins sort_by_origin(const ImportedModel& one, const ImportedModel& other);

}  // namespace deepassay
