#include "methods/generation/images/image_domain.hpp"

#include <algorithm>

#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "data/view.hpp"
#include "engine/autoencoder.hpp"
#include "training/store/store.hpp"

namespace deepassay::generation {
namespace {

// These two limits keep the autoencoder cheap to train.
constexpr std::size_t most_images = 20'000;
constexpr std::size_t longest_side = 32;

Picture require_picture(const SampleSpace& space, std::string_view domain) {
  if (space.picture) return *space.picture;
  throw InputError(
      "the domain '{}' needs images, but the model's first input, of shape {}, is not taken for "
      "one. An image has at least 8 by 8 pixels, and a last or first axis of 1 or 3 channels, "
      "unless its values are bytes or lie within -1 and 1",
      domain, to_text(space.shape));
}

Array as_rows(std::vector<float> values, std::size_t rows) {
  const Shape shape{static_cast<std::int64_t>(rows),
                    static_cast<std::int64_t>(values.size() / rows)};
  return {shape, std::move(values)};
}

}  // namespace

ImageDomain::ImageDomain(const DomainContext& context, const SampleSpace& space, std::string name)
    : context_(context),
      space_(space),
      picture_(require_picture(space, name)),
      name_(std::move(name)) {
  const std::size_t side = std::max(picture_.rows, picture_.columns);
  if (side <= longest_side) return;
  const auto cut = [&](std::size_t length) {
    return std::max<std::int64_t>(1, static_cast<std::int64_t>(length * longest_side / side));
  };
  shrinking_.push_back(PreprocessStep::resizing(picture_.pixels(space.low).shape(),
                                                {cut(picture_.rows), cut(picture_.columns)},
                                                ResizeMethod::antialias));
}

ImageDomain::Pixels ImageDomain::stored_pixels(const Input& input, std::size_t row) const {
  const Array pixels = picture_.pixels(stored_samples(input, {&row, 1}));
  return {pixels.values<std::uint8_t>().begin(), pixels.values<std::uint8_t>().end()};
}

std::vector<float> ImageDomain::sample_of(const Pixels& pixels) const {
  std::vector<float> values = picture_.sample(pixels);
  if (!is_coarse()) return values;
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = space_.storable(i, values[i], picture_.value_of(i, 0), picture_.value_of(i, 255));
  return values;
}

ImageDomain::Pixels ImageDomain::as_stored(Pixels pixels) const {
  if (!is_coarse()) return pixels;
  const Array rounded = picture_.pixels(sample_of(pixels));
  std::ranges::copy(rounded.values<std::uint8_t>(), pixels.begin());
  return pixels;
}

std::vector<float> ImageDomain::sample(const Genome& genome) const {
  return sample_of(draw(genome));
}

InputPreview ImageDomain::show(const Genome& genome, const Genome& seed) const {
  return {thumbnail(picture_, stored_samples(context_.input(), {&seed.seed, 1})),
          thumbnail(picture_, sample(genome))};
}

std::vector<float> ImageDomain::shrunk(const Pixels& pixels) const {
  std::vector<float> values(pixels.begin(), pixels.end());
  preprocess(shrinking_, values);
  for (float& value : values) value /= 255;
  return values;
}

Array ImageDomain::training_images(std::span<const std::size_t> rows) const {
  const Input& input = context_.project.subject.train()->inputs()[0];
  const std::size_t width = shrunk(Pixels(space_.low.size())).size();
  std::vector<float> values(rows.size() * width);
  for_each_index(rows.size(), context_.workers, [&](std::size_t i) {
    std::ranges::copy(shrunk(redraw(stored_pixels(input, rows[i]))), values.data() + (i * width));
  });
  return as_rows(std::move(values), rows.size());
}

Weights ImageDomain::autoencoder_weights() const {
  const Dataset& data = *context_.project.subject.train();
  const std::string key = digest_of(
      fmt::format("autoencoder 2 {} {} {} {} {}", name_, data.digest(), picture_.black[0],
                  picture_.white[0], digest_of(Array({std::ssize(space_.low)}, blank()).bytes())));
  if (std::optional<Weights> stored = context_.store.load_weights(key)) return *stored;
  if (data.inputs()[0].values.row_shape() != space_.shape)
    throw InputError("the training images have another shape than these; use --space input");
  context_.announce("training an autoencoder on the training images, once");
  const Stream stream = Stream(0).child("autoencoder");
  const std::vector<std::size_t> rows =
      Random(stream.child("rows"))
          .sample(index_range(0, data.rows()), std::min(data.rows(), most_images));
  Weights weights = engine::train_autoencoder(
      training_images(rows), std::clamp<std::size_t>(rows.size() / 4, 100, 1500), stream);
  context_.store.save_weights(key, weights);
  return weights;
}

Embedder ImageDomain::latent() const {
  return [this, model = engine::Autoencoder(autoencoder_weights())](const Genome& genome) {
    return model.encode(as_rows(shrunk(draw(genome)), 1));
  };
}

}  // namespace deepassay::generation
