#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "data/dataset.hpp"

namespace deepassay {

/// Describes how to read a stored sample as an image.
struct Picture {
  std::size_t rows = 0;
  std::size_t columns = 0;
  /// An image has 1 or 3 channels.
  std::size_t channels = 1;
  bool channels_first = false;
  /// The values that the bytes 0 and 255 stand for in each channel. They differ between the
  /// channels of an image that is stored normalised.
  std::array<float, 3> black{};
  std::array<float, 3> white{255, 255, 255};

  /// Converts the value of a stored sample's element to a level from 0 to 255. It neither rounds
  /// nor clips.
  float level_of(std::size_t element, float value) const;
  float value_of(std::size_t element, float level) const;
  /// Converts a stored sample to bytes of shape [rows, columns, channels].
  Array pixels(std::span<const float> sample) const;
  /// Converts such pixel bytes back to a stored sample.
  std::vector<float> sample(std::span<const std::uint8_t> pixels) const;
};

/// The values that one input of a set takes, as they are stored. New samples keep to them.
struct SampleSpace {
  DType dtype = DType::f32;
  /// The shape of one sample.
  Shape shape;
  /// Each element has the range of its column, or in an image or a clip that of all elements.
  std::vector<float> low;
  std::vector<float> high;
  std::vector<bool> whole;
  /// Marks the ids and categories, which have no neighbouring values.
  std::vector<bool> fixed;
  std::optional<Picture> picture;

  /// Unless it is `known` how the samples are images, their shape and values decide.
  static SampleSpace of(const Input& input, const Shape& model_input,
                        const std::optional<Picture>& known = std::nullopt);

  /// Returns the value nearest to `value`, within `least` and `most`, that survives being saved in
  /// the set's type and, for an image, in a PNG file.
  float storable(std::size_t element, float value, float least, float most) const;
  /// Packs consecutive samples into an array with the set's own shape and type.
  Array to_array(std::span<const float> samples) const;
};

/// Returns the stored values of these rows, one after another.
std::vector<float> stored_samples(const Input& input, std::span<const std::size_t> rows);

/// Preprocesses stored samples into one row each.
Array preprocess_samples(const Input& input, std::span<const float> samples);

}  // namespace deepassay
