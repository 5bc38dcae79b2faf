#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "core/random.hpp"

namespace deepassay {

/// A random change to a training sample, before it is preprocessed.
struct AugmentStep {
  /// Store keys hold these numbers, so new kinds go last.
  enum class Kind : std::uint8_t {
    swap_view,   ///< `arrays` are other views of each row, and `numbers` their target offsets.
    mirror,      ///< Flips half of the samples, and multiplies their target by `numbers[0]`.
    shift,       ///< `numbers` are the largest row and column shifts, and the target per column.
    shadow,      ///< `numbers` are the range of the lightness factor, and the value of white.
    brightness,  ///< Takes the same numbers as `shadow`, but scales the whole image.
    mix_noise,   ///< `arrays[0]` has a noise clip per row; `numbers[0]` is its relative peak.
    // The kinds from here on are torchvision's geometric transforms; see data/geometry.hpp.
    originals,
    random_crop,
    center_crop,
    flip,
    random_resized_crop,
    resize,
  };
  Kind kind = Kind::mirror;
  std::vector<float> numbers;
  std::vector<Array> arrays;

  bool is_geometric() const { return kind >= Kind::originals; }
};

/// What a geometric step drew for one image: the window that it crops, or whether it flips.
struct GeometricDraw {
  std::int64_t top = 0;
  std::int64_t left = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  bool flips = false;
};

/// Changes the first input of a fraction of the samples, anew in every epoch, and with it the first
/// number of their targets.
class Augmentation {
 public:
  /// `shape` is that of a stored sample.
  Augmentation(double probability, std::vector<AugmentStep> steps, Shape shape,
               bool channels_first = false);

  /// Either span may be empty, since the same `draws` give matching changes in separate calls.
  void apply(Stream draws, std::size_t stored_row, std::span<float> sample,
             std::span<float> target) const;

  /// Changes the sample with the given draws, one for each step. All steps must be geometric.
  void replay(std::span<const GeometricDraw> draws, std::size_t stored_row,
              std::span<float> sample) const;

  /// Whether it reads other recordings of a row, which only the training set's own rows have.
  bool swaps_views() const;
  const std::string& digest() const { return digest_; }

 private:
  double probability_;
  std::vector<AugmentStep> steps_;
  Shape shape_;
  bool channels_first_;
  std::string digest_;
};

}  // namespace deepassay
