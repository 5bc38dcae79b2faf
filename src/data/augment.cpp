#include "data/augment.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/hash.hpp"
#include "data/geometry.hpp"

namespace deepassay {
namespace {

struct AugmentedSample {
  std::size_t stored_row;
  const Shape& shape;
  /// This span is empty if only the target is wanted.
  std::span<float> values;
  float& target;

  std::int64_t rows() const { return values.empty() ? 0 : shape[0]; }
  std::int64_t columns() const { return shape[1]; }
  std::int64_t channels() const { return shape.size() > 2 ? shape[2] : 1; }
  std::span<float> pixel(std::int64_t row, std::int64_t column) const {
    return values.subspan(((row * columns()) + column) * channels(), channels());
  }
};

void swap_view(const AugmentStep& step, Random& random, const AugmentedSample& sample) {
  const std::size_t view = random.below(step.arrays.size() + 1);
  if (view == step.arrays.size()) return;
  step.arrays[view].copy_as_float(sample.stored_row * sample.values.size(), sample.values);
  sample.target += step.numbers[view];
}

void mirror(const AugmentStep& step, Random& random, const AugmentedSample& image) {
  if (random.uniform() < 0.5) return;
  for (std::int64_t row = 0; row < image.rows(); ++row) {
    for (std::int64_t column = 0; column < image.columns() / 2; ++column) {
      std::ranges::swap_ranges(image.pixel(row, column),
                               image.pixel(row, image.columns() - 1 - column));
    }
  }
  image.target *= step.numbers[0];
}

/// Shifts the image by whole pixels, and fills what comes into view with 0.
void shift(const AugmentStep& step, Random& random, const AugmentedSample& image) {
  const auto draw = [&](float most) {
    const auto reach = static_cast<std::int64_t>(most);
    return static_cast<std::int64_t>(random.below((2 * reach) + 1)) - reach;
  };
  const std::int64_t down = draw(step.numbers[0]);
  const std::int64_t right = draw(step.numbers[1]);
  image.target += static_cast<float>(right) * step.numbers[2];
  const std::vector<float> before(image.values.begin(), image.values.end());
  std::ranges::fill(image.values, 0.0F);
  const std::int64_t kept = (image.columns() - std::abs(right)) * image.channels();
  for (std::int64_t row = std::max<std::int64_t>(0, down);
       row < image.rows() + std::min<std::int64_t>(0, down); ++row) {
    const std::int64_t from = ((row - down) * image.columns()) + std::max<std::int64_t>(0, -right);
    std::copy_n(&before[from * image.channels()], kept,
                image.pixel(row, std::max<std::int64_t>(0, right)).data());
  }
}

/// Scales the L of HLS, and keeps hue and saturation.
void scale_lightness(std::span<float> pixel, float factor, float white) {
  const auto [darkest, brightest] = std::ranges::minmax(pixel);
  const float lightness = (darkest + brightest) / 2;
  const float scaled = std::min(white, lightness * factor);
  const float room = std::min(lightness, white - lightness);
  const float contrast = room > 0 ? std::min(scaled, white - scaled) / room : 0;
  for (float& value : pixel) value = scaled + ((value - lightness) * contrast);
}

/// Casts a shadow on one side of a line from the top edge to the bottom edge.
void shadow(const AugmentStep& step, Random& random, const AugmentedSample& image) {
  const auto factor = static_cast<float>(random.between(step.numbers[0], step.numbers[1]));
  const double top = random.uniform();
  const double bottom = random.uniform();
  const bool on_the_left = random.uniform() < 0.5;
  for (std::int64_t row = 0; row < image.rows(); ++row) {
    const double fraction =
        std::lerp(top, bottom, static_cast<double>(row) / static_cast<double>(image.rows()));
    const auto edge = static_cast<std::int64_t>(fraction * static_cast<double>(image.columns()));
    for (std::int64_t column = on_the_left ? 0 : edge;
         column < (on_the_left ? edge : image.columns()); ++column) {
      scale_lightness(image.pixel(row, column), factor, step.numbers[2]);
    }
  }
}

/// Scales the V of HSV.
void brightness(const AugmentStep& step, Random& random, const AugmentedSample& image) {
  const auto factor = static_cast<float>(random.between(step.numbers[0], step.numbers[1]));
  for (std::int64_t index = 0; index < image.rows() * image.columns(); ++index) {
    const std::span<float> pixel = image.pixel(0, index);
    const float brightest = std::ranges::max(pixel);
    const float scale = brightest * factor > step.numbers[2] ? step.numbers[2] / brightest : factor;
    for (float& value : pixel) value *= scale;
  }
}

void mix_noise(const AugmentStep& step, Random& random, const AugmentedSample& clip) {
  if (clip.values.empty()) return;
  const Array& clips = step.arrays[0];
  std::vector<float> noise(clip.values.size());
  clips.copy_as_float(random.below(clips.rows()) * noise.size(), noise);
  const float peak = std::ranges::max(noise);
  if (peak <= 0) return;
  const float scale = step.numbers[0] * std::ranges::max(clip.values) / peak;
  for (std::size_t i = 0; i < noise.size(); ++i) clip.values[i] += scale * noise[i];
}

/// These are in the order of AugmentStep::Kind, up to the geometric kinds.
constexpr std::array changes{swap_view, mirror, shift, shadow, brightness, mix_noise};

/// Writes a matrix with this many rows column by column.
void transpose_into(std::span<const float> matrix, std::size_t rows, std::span<float> out) {
  const std::size_t columns = matrix.size() / rows;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column)
      out[(column * rows) + row] = matrix[(row * columns) + column];
  }
}

/// Lets `change` work on the sample as an image, which has to end with the size that it had.
template <class Change>
void change_image(const Shape& shape, bool channels_first, std::span<float> sample,
                  const Change& change) {
  thread_local geometry::Image image;
  image.shape = shape;
  image.shape.resize(3, 1);
  image.values.assign(sample.begin(), sample.end());
  if (channels_first) {
    std::ranges::rotate(image.shape, image.shape.begin() + 1);
    transpose_into(sample, shape[0], image.values);
  }
  change(image);
  if (image.values.size() != sample.size()) throw std::logic_error("augmented to another size");
  if (channels_first) {
    transpose_into(image.values, sample.size() / shape[0], sample);
  } else {
    std::ranges::copy(image.values, sample.begin());
  }
}

}  // namespace

Augmentation::Augmentation(double probability, std::vector<AugmentStep> steps, Shape shape,
                           bool channels_first)
    : probability_(probability),
      steps_(std::move(steps)),
      shape_(std::move(shape)),
      channels_first_(channels_first) {
  std::string parts = fmt::format("{} {}", probability_, to_text(shape_));
  if (channels_first_) parts += " channels first";
  for (const AugmentStep& step : steps_) {
    parts += fmt::format(";{} {}", static_cast<int>(step.kind), fmt::join(step.numbers, " "));
    for (const Array& array : step.arrays) parts += "," + array.digest();
  }
  digest_ = digest_of(parts);
}

bool Augmentation::swaps_views() const {
  return std::ranges::any_of(steps_, [](const AugmentStep& step) {
    return step.kind == AugmentStep::Kind::swap_view || step.kind == AugmentStep::Kind::originals;
  });
}

void Augmentation::apply(Stream draws, std::size_t stored_row, std::span<float> sample,
                         std::span<float> target) const {
  Random random(draws);
  if (random.uniform() >= probability_) return;
  float unwanted = 0;
  float& number = target.empty() ? unwanted : target[0];
  const auto run_steps = [&](geometry::Image* image) {
    for (const AugmentStep& step : steps_) {
      Random own(Stream(random.bits()));  // NOLINT(misc-const-correctness): it is drawn from.
      if (!step.is_geometric()) {
        changes.at(static_cast<std::size_t>(step.kind))(
            step, own,
            image != nullptr ? AugmentedSample{stored_row, image->shape, image->values, number}
                             : AugmentedSample{stored_row, shape_, sample, number});
      } else if (image != nullptr) {
        geometry::apply(step, geometry::draw(step, image->shape, own), stored_row, *image);
      }
    }
  };
  if (sample.empty() ||
      (!channels_first_ && std::ranges::none_of(steps_, &AugmentStep::is_geometric))) {
    run_steps(nullptr);
    return;
  }
  change_image(shape_, channels_first_, sample, [&](geometry::Image& image) { run_steps(&image); });
}

void Augmentation::replay(std::span<const GeometricDraw> draws, std::size_t stored_row,
                          std::span<float> sample) const {
  change_image(shape_, channels_first_, sample, [&](geometry::Image& image) {
    for (std::size_t i = 0; i < steps_.size(); ++i)
      geometry::apply(steps_[i], draws[i], stored_row, image);
  });
}

}  // namespace deepassay
