#pragma once

#include <functional>

#include "data/sample_space.hpp"

namespace deepassay::generation {

/// Tells how well an image fits a class, from the training images alone. An image is described by
/// the directions of its edges, as in histograms of oriented gradients (Dalal and Triggs, 2005).
/// Its distance to a class is that to the plane through its nearest images of the class (Vincent
/// and Bengio, 2001), which stands in for the small changes that the training set lacks.
class EdgeClassifier {
 public:
  /// An image keeps its label up to this ratio. It is below 1, since people tend not to recognise
  /// an image that lies halfway between two classes.
  static constexpr double most_ratio = 0.97;

  /// `sample_at(i)` gives the stored sample of the image whose class is `labels[i]`. It is called
  /// on several threads.
  EdgeClassifier(const Picture& picture, std::vector<std::size_t> labels,
                 const std::function<std::vector<float>(std::size_t)>& sample_at, int workers);

  /// Divides the image's distance to the class `label` by that to its nearest rival, which is
  /// another class or an empty image. The training image `left_out` is not used.
  double ratio(std::span<const float> sample, std::size_t label,
               std::optional<std::size_t> left_out = std::nullopt) const;

 private:
  std::vector<float> edges_of(std::span<const float> sample) const;
  double distance_to_plane(std::span<const float> edges,
                           std::span<const std::pair<float, std::size_t>> neighbours) const;

  Picture picture_;
  std::vector<std::size_t> labels_;
  std::size_t classes_ = 0;
  /// Each training image's edges have the length 1, unless it is fainter than `faint_length_`.
  std::vector<float> edges_;
  float faint_length_ = 0;
};

}  // namespace deepassay::generation
