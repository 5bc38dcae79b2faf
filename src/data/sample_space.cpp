#include "data/sample_space.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace deepassay {
namespace {

/// A longer last axis is taken for a signal, not for columns with ranges of their own.
constexpr std::int64_t most_columns = 4096;
/// A sample with a shorter side is more likely a table or a sequence than an image.
constexpr std::int64_t least_side = 8;

std::size_t stored_size(const Input& input) { return input.values.size() / input.values.rows(); }

std::size_t element_of(const Picture& picture, std::size_t pixel_element) {
  if (!picture.channels_first) return pixel_element;
  return (pixel_element % picture.channels * picture.rows * picture.columns) +
         (pixel_element / picture.channels);
}

std::size_t channel_of(const Picture& picture, std::size_t element) {
  if (picture.channels == 1) return 0;
  return picture.channels_first ? element / (picture.rows * picture.columns)
                                : element % picture.channels;
}

float nearest_level(const Picture& picture, std::size_t element, float value) {
  return std::clamp(std::round(picture.level_of(element, value)), 0.0F, 255.0F);
}

std::optional<Picture> picture_shaped(Shape shape) {
  std::erase(shape, 1);
  const bool channels_first = shape.size() == 3 && shape[0] == 3 && shape[2] != 3;
  if (channels_first) std::ranges::rotate(shape, shape.begin() + 1);
  if (shape.size() == 2) shape.push_back(1);
  if (shape.size() != 3 || (shape[2] != 1 && shape[2] != 3) ||
      std::min(shape[0], shape[1]) < least_side)
    return std::nullopt;
  return Picture{static_cast<std::size_t>(shape[0]), static_cast<std::size_t>(shape[1]),
                 static_cast<std::size_t>(shape[2]), channels_first};
}

/// Without an axis of channels, a grey image is told from a table or a sequence by its values,
/// which must be bytes or fractions.
std::optional<Picture> find_picture(const SampleSpace& space, const Shape& model_input) {
  const float least = std::ranges::min(space.low);
  const float most = std::ranges::max(space.high);
  const bool are_bytes = least >= 0 && most <= 255 && std::ranges::count(space.whole, false) == 0;
  const bool are_fractions = least >= -1 && most <= 1;
  const std::size_t size = space.low.size();
  std::optional<Picture> picture = picture_shaped(space.shape);
  if (!picture && element_count(model_input) == size) picture = picture_shaped(model_input);
  const auto side = static_cast<std::int64_t>(std::sqrt(size));
  if (!picture && are_bytes && element_count({side, side}) == size)
    picture = picture_shaped({side, side});
  const bool has_channels = space.shape.size() >= 3 || model_input.size() >= 3;
  if (!picture || (!has_channels && !are_bytes && !are_fractions)) return std::nullopt;
  if (are_fractions) {
    picture->black.fill(least < 0 ? -1 : 0);
    picture->white.fill(1);
  } else if (are_bytes && most < 64) {
    picture->white.fill(most);  // Some images have few levels, such as scikit-learn's 0 to 16.
  } else if (space.dtype != DType::u8 && !are_bytes) {
    picture->black.fill(least);
    picture->white.fill(most > least ? most : least + 1);
  }
  return picture;
}

/// Gives the elements that are `period` apart one range.
void pool_ranges(SampleSpace& space, std::size_t period) {
  for (std::size_t i = period; i < space.low.size(); ++i) {
    space.low[i % period] = std::min(space.low[i % period], space.low[i]);
    space.high[i % period] = std::max(space.high[i % period], space.high[i]);
    if (!space.whole[i]) space.whole[i % period] = false;
  }
  for (std::size_t i = period; i < space.low.size(); ++i) {
    space.low[i] = space.low[i % period];
    space.high[i] = space.high[i % period];
    space.whole[i] = space.whole[i % period];
  }
}

}  // namespace

float Picture::level_of(std::size_t element, float value) const {
  const std::size_t channel = channel_of(*this, element);
  return (value - black[channel]) * 255 / (white[channel] - black[channel]);
}

float Picture::value_of(std::size_t element, float level) const {
  const std::size_t channel = channel_of(*this, element);
  return black[channel] + (level * (white[channel] - black[channel]) / 255);
}

Array Picture::pixels(std::span<const float> sample) const {
  std::vector<std::uint8_t> bytes(sample.size());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const std::size_t element = element_of(*this, i);
    bytes[i] = static_cast<std::uint8_t>(nearest_level(*this, element, sample[element]));
  }
  return {{static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns),
           static_cast<std::int64_t>(channels)},
          std::move(bytes)};
}

std::vector<float> Picture::sample(std::span<const std::uint8_t> pixels) const {
  std::vector<float> values(pixels.size());
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const std::size_t element = element_of(*this, i);
    values[element] = value_of(element, pixels[i]);
  }
  return values;
}

SampleSpace SampleSpace::of(const Input& input, const Shape& model_input,
                            const std::optional<Picture>& known) {
  const std::size_t size = stored_size(input);
  SampleSpace space{.dtype = input.values.dtype(), .shape = input.values.row_shape()};
  space.low.assign(size, std::numeric_limits<float>::max());
  space.high.assign(size, std::numeric_limits<float>::lowest());
  space.whole.assign(size, true);
  space.fixed = input.categorical;
  space.fixed.resize(size, input.holds_only_ids());
  const bool may_have_fractions = space.dtype == DType::f32 || space.dtype == DType::f64;
  std::vector<float> sample(size);
  for (std::size_t row = 0; row < input.rows(); ++row) {
    input.values.copy_as_float(input.stored_row(row) * size, sample);
    for (std::size_t i = 0; i < size; ++i) {
      space.low[i] = std::min(space.low[i], sample[i]);
      space.high[i] = std::max(space.high[i], sample[i]);
      if (may_have_fractions && sample[i] != std::floor(sample[i])) space.whole[i] = false;
    }
  }
  if (known && known->rows * known->columns * known->channels == size) {
    space.picture = known;
    for (std::size_t i = 0; i < size; ++i) {
      space.low[i] = known->value_of(i, 0);
      space.high[i] = known->value_of(i, 255);
    }
    space.whole.assign(size, std::ranges::count(space.whole, false) == 0);
    return space;
  }
  if (std::ranges::count(space.fixed, true) == 0) space.picture = find_picture(space, model_input);
  const std::int64_t columns = space.shape.empty() ? 1 : space.shape.back();
  const bool is_signal = columns > most_columns && input.categorical.empty();
  pool_ranges(space, space.picture || is_signal ? 1 : columns);
  return space;
}

float SampleSpace::storable(std::size_t element, float value, float least, float most) const {
  value = std::clamp(value, least, most);
  if (!picture && !whole[element]) return value;
  const auto snapped = [&](float wanted) {
    if (picture) wanted = picture->value_of(element, nearest_level(*picture, element, wanted));
    return whole[element] ? std::round(wanted) : wanted;
  };
  const float level =
      picture ? (picture->value_of(element, 255) - picture->value_of(element, 0)) / 255 : 0;
  const float grain = std::max(level, whole[element] ? 1.0F : 0.0F);
  const float nearest = snapped(value);
  const float slack = grain / 1000;  // This allows for rounding in the bounds.
  if (nearest > most + slack) return snapped(nearest - grain);
  return nearest < least - slack ? snapped(nearest + grain) : nearest;
}

Array SampleSpace::to_array(std::span<const float> samples) const {
  Shape all = shape;
  all.insert(all.begin(), static_cast<std::int64_t>(samples.size() / low.size()));
  return visit_dtype(dtype, [&]<class T>(T /*zero*/) {
    // As a float, the largest integer of a wide type lies just beyond that type.
    const auto largest = static_cast<float>(std::numeric_limits<T>::max());
    std::vector<T> values(samples.size());
    std::ranges::transform(samples, values.begin(), [&](float value) {
      return value >= largest ? std::numeric_limits<T>::max() : static_cast<T>(value);
    });
    return Array(all, std::move(values));
  });
}

std::vector<float> stored_samples(const Input& input, std::span<const std::size_t> rows) {
  const std::size_t size = stored_size(input);
  std::vector<float> samples(rows.size() * size);
  for (std::size_t i = 0; i < rows.size(); ++i)
    input.values.copy_as_float(input.stored_row(rows[i]) * size,
                               std::span(samples).subspan(i * size, size));
  return samples;
}

Array preprocess_samples(const Input& input, std::span<const float> samples) {
  const std::size_t size = stored_size(input);
  const std::size_t rows = samples.size() / size;
  std::vector<float> all;
  all.reserve(rows * input.sample_size());
  std::vector<float> sample;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::span<const float> stored = samples.subspan(row * size, size);
    sample.assign(stored.begin(), stored.end());
    preprocess(input.steps, sample);
    all.insert(all.end(), sample.begin(), sample.end());
  }
  return {{static_cast<std::int64_t>(rows), static_cast<std::int64_t>(input.sample_size())},
          std::move(all)};
}

}  // namespace deepassay
