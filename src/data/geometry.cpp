#include "data/geometry.hpp"

#include <algorithm>
#include <cmath>

#include "data/preprocess.hpp"

namespace deepassay::geometry {
namespace {

using StepKind = AugmentStep::Kind;

// These say where a step's numbers hold its settings. A step that has a size starts with it.
constexpr std::size_t widths_at = 2;
constexpr std::size_t mode_at = 6;
constexpr std::size_t fill_at = 7;
constexpr std::size_t method_at = 2;
constexpr std::size_t scale_at = 3;
constexpr std::size_t ratio_at = 5;

template <class... Numbers>
std::vector<float> as_numbers(Numbers... numbers) {
  return {static_cast<float>(numbers)...};
}

std::int64_t whole_at(const AugmentStep& step, std::size_t index) {
  return static_cast<std::int64_t>(step.numbers[index]);
}

/// Rounds halves to the even number, as Python does.
std::int64_t rounded(double number) { return static_cast<std::int64_t>(std::nearbyint(number)); }

std::int64_t up_to(std::int64_t most, Random& random) {
  return static_cast<std::int64_t>(random.below(most + 1));
}

GeometricDraw draw_crop(const AugmentStep& step, const Shape& image, Random& random) {
  const auto spare = [&](std::size_t axis) {
    const std::size_t before = widths_at + 1 - axis;
    return image[axis] + whole_at(step, before) + whole_at(step, before + 2) - whole_at(step, axis);
  };
  return {up_to(spare(0), random), up_to(spare(1), random), whole_at(step, 0), whole_at(step, 1)};
}

GeometricDraw draw_resized_crop(const AugmentStep& step, const Shape& image, Random& random) {
  // torchvision makes this many attempts, and then takes the centre.
  constexpr int attempts = 10;
  const auto height = static_cast<double>(image[0]);
  const auto width = static_cast<double>(image[1]);
  const double narrowest = step.numbers[ratio_at];
  const double widest = step.numbers[ratio_at + 1];
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const double area =
        height * width * random.between(step.numbers[scale_at], step.numbers[scale_at + 1]);
    const double ratio = std::exp(random.between(std::log(narrowest), std::log(widest)));
    const std::int64_t rows = rounded(std::sqrt(area / ratio));
    const std::int64_t columns = rounded(std::sqrt(area * ratio));
    if (rows > 0 && rows <= image[0] && columns > 0 && columns <= image[1])
      return {up_to(image[0] - rows, random), up_to(image[1] - columns, random), rows, columns};
  }
  const std::int64_t rows = std::clamp<std::int64_t>(rounded(width / narrowest), 1, image[0]);
  const std::int64_t columns = std::clamp<std::int64_t>(rounded(height * widest), 1, image[1]);
  return {(image[0] - rows) / 2, (image[1] - columns) / 2, rows, columns};
}

/// Returns the index that a padded position copies, or -1 if it takes the fill value.
std::int64_t padded_index(std::int64_t index, std::int64_t length, PaddingMode mode) {
  if (index >= 0 && index < length) return index;
  if (mode == PaddingMode::constant) return -1;
  if (mode == PaddingMode::edge || length == 1) return index < 0 ? 0 : length - 1;
  const std::int64_t repeats_edge = mode == PaddingMode::symmetric ? 1 : 0;
  const std::int64_t period = 2 * (length - 1 + repeats_edge);
  const std::int64_t place = ((index % period) + period) % period;
  return place < length ? place : period - place - repeats_edge;
}

/// Makes an image whose pixel (i, j) is that at row_of(i) and column_of(j), or `fill` at -1.
template <class RowOf, class ColumnOf>
void pick_pixels(Size size, const RowOf& row_of, const ColumnOf& column_of,
                 std::span<const float> fill, Image& image) {
  const std::int64_t channels = image.shape[2];
  thread_local std::vector<float> picked;
  picked.resize(size[0] * size[1] * channels);
  auto next = picked.begin();
  for (std::int64_t i = 0; i < size[0]; ++i) {
    const std::int64_t row = row_of(i);
    for (std::int64_t j = 0; j < size[1]; ++j) {
      const std::int64_t column = column_of(j);
      const float* pixel = row < 0 || column < 0
                               ? fill.data()
                               : &image.values[((row * image.shape[1]) + column) * channels];
      next = std::copy_n(pixel, channels, next);
    }
  }
  image.values.swap(picked);
  image.shape = {size[0], size[1], channels};
}

/// The window may reach beyond the image, which is then padded.
void cut(const GeometricDraw& window, PaddingMode mode, std::span<const float> fill, Image& image) {
  pick_pixels(
      {window.rows, window.columns},
      [&](std::int64_t i) { return padded_index(window.top + i, image.shape[0], mode); },
      [&](std::int64_t j) { return padded_index(window.left + j, image.shape[1], mode); }, fill,
      image);
}

void cut_padded(const AugmentStep& step, GeometricDraw window, Image& image) {
  window.left -= whole_at(step, widths_at);
  window.top -= whole_at(step, widths_at + 1);
  cut(window, static_cast<PaddingMode>(whole_at(step, mode_at)),
      std::span(step.numbers).subspan(fill_at), image);
}

void cut_centre(const AugmentStep& step, Image& image) {
  const auto margin = [&](std::size_t axis) {
    return rounded(static_cast<double>(image.shape[axis] - whole_at(step, axis)) / 2);
  };
  cut({margin(0), margin(1), whole_at(step, 0), whole_at(step, 1)}, PaddingMode::edge, {}, image);
}

void reverse_axis(bool is_vertical, Image& image) {
  pick_pixels(
      {image.shape[0], image.shape[1]},
      [&](std::int64_t i) { return is_vertical ? image.shape[0] - 1 - i : i; },
      [&](std::int64_t j) { return is_vertical ? j : image.shape[1] - 1 - j; }, {}, image);
}

void resample(const AugmentStep& step, Image& image) {
  const PreprocessStep resizing =
      PreprocessStep::resizing(image.shape, {whole_at(step, 0), whole_at(step, 1)},
                               static_cast<ResizeMethod>(whole_at(step, method_at)));
  preprocess({&resizing, 1}, image.values);
  image.shape = resizing.to;
}

void load_original(const AugmentStep& step, std::size_t stored_row, Image& image) {
  const std::span place = step.arrays[1].values<std::int64_t>().subspan(3 * stored_row, 3);
  const auto channels = static_cast<std::size_t>(image.shape[2]);
  image.shape = {place[1], place[2], image.shape[2]};
  image.values.resize(element_count(image.shape));
  step.arrays[0].copy_as_float(place[0], image.values);
  for (std::size_t first = 0; first < image.values.size(); first += channels) {
    for (std::size_t channel = 0; channel < channels; ++channel) {
      float& value = image.values[first + channel];
      value = (value * step.numbers[channel]) + step.numbers[channels + channel];
    }
  }
}

}  // namespace

AugmentStep originals(Array pixels, std::span<const Size> sizes, std::span<const float> scale,
                      std::span<const float> offset) {
  // Each image has the index of its first value, its rows and its columns.
  std::vector<std::int64_t> places;
  std::int64_t first = 0;
  for (const auto& [rows, columns] : sizes) {
    places.insert(places.end(), {first, rows, columns});
    first += rows * columns * std::ssize(scale);
  }
  AugmentStep step{StepKind::originals,
                   {scale.begin(), scale.end()},
                   {std::move(pixels), Array({std::ssize(sizes), 3}, std::move(places))}};
  step.numbers.insert(step.numbers.end(), offset.begin(), offset.end());
  return step;
}

AugmentStep random_crop(Size size, const Padding& padding) {
  const auto [left, top, right, bottom] = padding.widths;
  AugmentStep step{StepKind::random_crop,
                   as_numbers(size[0], size[1], left, top, right, bottom, padding.mode)};
  step.numbers.insert(step.numbers.end(), padding.fill.begin(), padding.fill.end());
  return step;
}

AugmentStep center_crop(Size size) { return {StepKind::center_crop, as_numbers(size[0], size[1])}; }

AugmentStep flip(bool is_vertical, double probability) {
  return {StepKind::flip, as_numbers(is_vertical, probability)};
}

AugmentStep random_resized_crop(Size size, ResizeMethod method, std::array<double, 2> scale,
                                std::array<double, 2> ratio) {
  return {StepKind::random_resized_crop,
          as_numbers(size[0], size[1], method, scale[0], scale[1], ratio[0], ratio[1])};
}

AugmentStep resize(Size size, ResizeMethod method) {
  return {StepKind::resize, as_numbers(size[0], size[1], method)};
}

GeometricDraw draw(const AugmentStep& step, const Shape& image, Random& random) {
  if (step.kind == StepKind::random_crop) return draw_crop(step, image, random);
  if (step.kind == StepKind::random_resized_crop) return draw_resized_crop(step, image, random);
  return {.flips = step.kind == StepKind::flip && random.uniform() < step.numbers[1]};
}

void apply(const AugmentStep& step, const GeometricDraw& drawn, std::size_t stored_row,
           Image& image) {
  if (step.kind == StepKind::originals) load_original(step, stored_row, image);
  if (step.kind == StepKind::random_crop) cut_padded(step, drawn, image);
  if (step.kind == StepKind::center_crop) cut_centre(step, image);
  if (step.kind == StepKind::flip && drawn.flips) reverse_axis(step.numbers[0] != 0, image);
  if (step.kind == StepKind::random_resized_crop) cut(drawn, PaddingMode::edge, {}, image);
  if (step.kind == StepKind::random_resized_crop || step.kind == StepKind::resize)
    resample(step, image);
}

}  // namespace deepassay::geometry
