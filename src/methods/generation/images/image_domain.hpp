#pragma once

#include "methods/generation/domain.hpp"

namespace deepassay::generation {

/// This base class of the image domains holds the autoencoder that gives their latent space.
class ImageDomain : public Domain {
 public:
  /// Throws InputError if the samples are not images.
  ImageDomain(const DomainContext& context, const SampleSpace& space, std::string name);

  std::vector<float> sample(const Genome& genome) const final;
  std::vector<float> blank() const override {
    return sample_of(std::vector<std::uint8_t>(space_.low.size()));
  }
  InputPreview show(const Genome& genome, const Genome& seed) const final;
  Embedder latent() const final;

 protected:
  /// Pixels are bytes of shape [rows, columns, channels].
  using Pixels = std::vector<std::uint8_t>;

  virtual Pixels draw(const Genome& genome) const = 0;
  /// Returns a real image as the model would see it after `represent`.
  virtual Pixels redraw(Pixels pixels) const { return pixels; }

  Pixels stored_pixels(const Input& input, std::size_t row) const;
  std::vector<float> sample_of(const Pixels& pixels) const;
  /// Rounds to the levels that the set has, if those are fewer than 256.
  Pixels as_stored(Pixels pixels) const;
  bool is_coarse() const { return space_.whole[0] && picture_.white[0] - picture_.black[0] != 255; }

  const DomainContext& context() const { return context_; }
  const Picture& picture() const { return picture_; }

 private:
  /// Returns the autoencoder's input: at most 32 pixels a side, with values from 0 to 1.
  std::vector<float> shrunk(const Pixels& pixels) const;
  Array training_images(std::span<const std::size_t> rows) const;
  Weights autoencoder_weights() const;

  const DomainContext& context_;
  const SampleSpace& space_;
  Picture picture_;
  std::string name_;
  std::vector<PreprocessStep> shrinking_;
};

}  // namespace deepassay::generation
