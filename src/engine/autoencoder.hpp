#pragma once

#include <memory>

#include "core/random.hpp"
#include "model/parameters.hpp"

// A variational autoencoder (Kingma and Welling, 2014) with one hidden layer on each side, on the
// CPU. Its samples are rows of values from 0 to 1.
namespace deepassay::engine {

/// Minimises the summed binary cross-entropy plus the KL divergence, with Adam. Throws Interrupted.
Weights train_autoencoder(const Array& samples, std::size_t steps, Stream stream);

/// A trained autoencoder, which threads may share.
class Autoencoder {
 public:
  /// The reference model has 2 dimensions for digits; more leave room for other kinds of image.
  static constexpr std::int64_t latent_size = 16;

  explicit Autoencoder(const Weights& weights);

  /// Returns the latent means, with one row per sample.
  std::vector<float> encode(const Array& samples) const;

  struct Layers;

 private:
  std::shared_ptr<const Layers> layers_;
};

}  // namespace deepassay::engine
