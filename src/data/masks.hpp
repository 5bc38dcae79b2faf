#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/task.hpp"

// These functions reduce a segmentation's masks to the pixel counts that its metrics need.
namespace deepassay {

/// The counts of one class, in one mask or in many. Ignored pixels are in none of them.
struct ClassCounts {
  double labelled = 0;
  double predicted = 0;
  double correct = 0;

  /// Whether the class is labelled or predicted, without which its scores are undefined.
  bool occurs() const { return labelled + predicted > 0; }
  double iou() const { return correct / (labelled + predicted - correct); }
  /// The Dice coefficient is also the F1 score.
  double dice() const { return 2 * correct / (labelled + predicted); }
  ClassCounts& operator+=(const ClassCounts& other);
};

/// Returns the counts of each class. Both masks hold class indices.
std::vector<ClassCounts> overlaps_of(const Masks& masks, std::span<const float> predicted,
                                     std::span<const float> target);

/// Returns 1 less the mean IoU of the classes that occur, or 0 if every pixel is ignored.
double mask_error(std::span<const ClassCounts> overlaps);

/// Returns how many pixels of these masks each class has.
std::vector<std::size_t> class_areas(const Masks& masks, std::span<const float> targets);

}  // namespace deepassay
