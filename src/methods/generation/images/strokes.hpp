#pragma once

#include "methods/generation/images/outline.hpp"

// These features describe a shape as its writer would. Each is 0 for an empty image.
namespace deepassay::generation {

/// Returns the angle between the upright and the line that predicts the ink's column from its row,
/// in degrees. It is positive for a shape that leans to the right.
double slant(const Bitmap& bitmap);

/// Returns twice the ink's area over the length of its edges, which is the width of a long stroke.
double stroke_weight(const Bitmap& bitmap);

/// Returns the width and the height of the box round the pixels that are mostly ink.
Vertex ink_extent(const Bitmap& bitmap);

}  // namespace deepassay::generation
