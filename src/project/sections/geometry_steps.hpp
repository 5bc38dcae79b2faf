#pragma once

#include "core/files.hpp"
#include "data/geometry.hpp"
#include "formats/setting.hpp"

namespace deepassay {

/// Reads the geometric steps of `augment:` in their order, and follows the images' size through
/// them. Each function throws InputError.
class GeometrySteps {
 public:
  GeometrySteps(Shape sample, std::size_t stored_rows, bool channels_first, Path folder);

  AugmentStep originals(const Setting& step);
  AugmentStep random_crop(const Setting& step);
  AugmentStep center_crop(const Setting& step);
  AugmentStep horizontal_flip(const Setting& step) const;
  AugmentStep vertical_flip(const Setting& step) const;
  AugmentStep random_resized_crop(const Setting& step);
  AugmentStep resize(const Setting& step);

  /// Returns the samples' shape as [rows, columns, channels], and fails if they are no images.
  Shape image(const Setting& step) const;
  /// Fails unless the steps so far end with images of the samples' size.
  void require_sample_size(const Setting& step) const;

 private:
  geometry::Size sample_size(const Setting& step) const;
  /// Reads the step's `size`, which all images have afterwards. A crop must fit into them.
  geometry::Size change_size(const Setting& step, const geometry::Padding* cropped = nullptr);
  std::vector<float> per_channel(const Setting& step, const char* key, float fallback) const;
  AugmentStep flip(const Setting& step, bool is_vertical) const;

  Shape sample_;
  std::int64_t stored_rows_;
  bool channels_first_;
  Path folder_;
  /// The sizes that the images have by now. It is empty while they have the samples' own.
  std::vector<geometry::Size> sizes_;
};

}  // namespace deepassay
