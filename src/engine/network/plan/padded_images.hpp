#pragma once

#include "engine/kernels/lanes.hpp"
#include "engine/network/plan/stage.hpp"
#include "model/layers/window.hpp"

namespace deepassay::engine {

/// Gives a few channels-last images at a time a border of zeros, in memory that stays in the cache.
/// Images that need none are used where they lie.
class PaddedImages {
 public:
  explicit PaddedImages(const Window& window);

  /// Returns the same window as it lies on the padded images.
  const Window& window() const { return window_; }
  std::size_t size() const { return size_; }
  std::size_t padded_size() const { return padded_size_; }

  /// Returns `count` of the images, starting with the one at index `first`, with their borders.
  const float* pad(Values images, std::size_t first, std::size_t count);

  /// Returns room for these images with borders, and finish() then moves what was written there to
  /// `images`. If `clears`, the room starts as zeros and may be added to. If `adds`, `images` is
  /// added to, which needs `clears`.
  float* start(Values images, std::size_t first, std::size_t count, bool clears, bool adds);
  void finish();

 private:
  /// Calls `visit` with the start of each row of pixels, without and with the borders.
  template <class Visit>
  void for_each_line(std::size_t count, const Visit& visit) const;

  Window window_;
  std::size_t rows_;
  std::size_t line_;
  std::size_t padded_line_;
  std::size_t size_;
  std::size_t padded_size_;
  std::size_t corner_;
  Buffer<float> padded_;
  Buffer<float> written_;
  Values target_;
  bool adds_ = false;
};

}  // namespace deepassay::engine
