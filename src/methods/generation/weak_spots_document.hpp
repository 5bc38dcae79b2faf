#pragma once

#include "methods/generation/result.hpp"

namespace deepassay::generation {

/// Adds the model's score, its weak slices and the doubtful labels.
void describe_weak_spots(const MapResult& result, report::Document& document);

}  // namespace deepassay::generation
