#pragma once

#include "core/random.hpp"
#include "methods/generation/images/outline.hpp"

namespace deepassay::generation {

/// Applies one of DeepAtash's four operators: it moves a point or a control point by up to 0.6
/// times `scale`, deletes a curve, or inserts one. Returns false if that operator does not apply.
bool edit_drawing(Drawing& drawing, double scale, Random& random);

}  // namespace deepassay::generation
