#pragma once

#include "core/random.hpp"
#include "methods/generation/images/outline.hpp"

namespace deepassay::generation {

/// One of DeepAtash's four operators: moves a point or a control point by up to 0.6 times `scale`,
/// deletes a curve, or inserts one. False if the drawn one does not apply.
bool edit_drawing(Drawing& drawing, double scale, Random& random);

}  // namespace deepassay::generation
