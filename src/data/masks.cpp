#include "data/masks.hpp"

#include "stats/describe.hpp"

namespace deepassay {

ClassCounts& ClassCounts::operator+=(const ClassCounts& other) {
  labelled += other.labelled;
  predicted += other.predicted;
  correct += other.correct;
  return *this;
}

std::vector<ClassCounts> overlaps_of(const Masks& masks, std::span<const float> predicted,
                                     std::span<const float> target) {
  std::vector<ClassCounts> overlaps(masks.classes);
  for (std::size_t pixel = 0; pixel < target.size(); ++pixel) {
    if (masks.ignores(target[pixel])) continue;
    ClassCounts& own = overlaps.at(static_cast<std::size_t>(target[pixel]));
    ++own.labelled;
    ++overlaps.at(static_cast<std::size_t>(predicted[pixel])).predicted;
    if (predicted[pixel] == target[pixel]) ++own.correct;
  }
  return overlaps;
}

double mask_error(std::span<const ClassCounts> overlaps) {
  std::vector<double> ious;
  for (const ClassCounts& overlap : overlaps) {
    if (overlap.occurs()) ious.push_back(overlap.iou());
  }
  return ious.empty() ? 0 : 1 - stats::mean(ious);
}

std::vector<std::size_t> class_areas(const Masks& masks, std::span<const float> targets) {
  std::vector<std::size_t> areas(masks.classes);
  for (const float label : targets) {
    if (!masks.ignores(label)) ++areas.at(static_cast<std::size_t>(label));
  }
  return areas;
}

}  // namespace deepassay
