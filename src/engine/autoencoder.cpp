#include "engine/autoencoder.hpp"

#include <ATen/ops/addmm.h>
#include <ATen/ops/softplus.h>

#include <cmath>

#include "core/interrupt.hpp"
#include "engine/compute_scope.hpp"
#include "engine/network/network.hpp"

namespace deepassay::engine {

struct Autoencoder::Layers {
  /// Each of the four layers has a kernel, followed by a bias.
  std::vector<Tensor> parameters;

  Tensor dense(std::size_t layer, const Tensor& values) const {
    return at::addmm(parameters[(2 * layer) + 1], values, parameters[2 * layer]);
  }
  /// Returns the mean and the log variance of the latent distribution.
  std::vector<Tensor> encode(const Tensor& samples) const {
    return dense(1, dense(0, samples).relu()).chunk(2, 1);
  }
  Tensor logits(const Tensor& latent) const { return dense(3, dense(2, latent).relu()); }
};

namespace {

using Layers = Autoencoder::Layers;

/// One narrow layer keeps training on the CPU short, and the images have at most 32 pixels a side.
constexpr std::int64_t hidden_size = 256;
constexpr std::int64_t latent_size = Autoencoder::latent_size;
/// This is a customary size, not a tuned one; small batches keep each step cheap on one thread.
constexpr std::int64_t batch_size = 128;

Tensor normal_tensor(const Shape& shape, double deviation, Random& random) {
  Tensor tensor = host_tensor(shape);
  for (float& value : floats_of(tensor)) value = random.normal() * static_cast<float>(deviation);
  return tensor;
}

Layers initial_layers(std::int64_t width, Random& random) {
  Layers layers;
  for (const Shape& shape : {Shape{width, hidden_size}, Shape{hidden_size, 2 * latent_size},
                             Shape{latent_size, hidden_size}, Shape{hidden_size, width}}) {
    const double deviation = std::sqrt(2 / static_cast<double>(shape[0] + shape[1]));
    layers.parameters.push_back(normal_tensor(shape, deviation, random).set_requires_grad(true));
    layers.parameters.push_back(host_tensor({shape[1]}).zero_().set_requires_grad(true));
  }
  return layers;
}

Tensor loss_of(const Layers& layers, const Tensor& batch, Random& random) {
  const std::vector<Tensor> latent = layers.encode(batch);
  const Tensor noise = normal_tensor({batch_size, latent_size}, 1, random);
  const Tensor logits = layers.logits(latent[0] + (noise * (latent[1] / 2).exp()));
  const Tensor divergence = (latent[0].square() + latent[1].exp() - latent[1] - 1).sum() / 2;
  return ((at::softplus(logits) - (logits * batch)).sum() + divergence) / batch_size;
}

struct AdamState {
  Tensor first;
  Tensor second;

  void update(const Tensor& parameter, const Tensor& gradient, double step) const {
    // The betas and epsilon are Keras' defaults. The learning rate is twice its default.
    first.lerp_(gradient, 0.1);
    second.mul_(0.999).addcmul_(gradient, gradient, 0.001);
    const double rate = 2e-3 * std::sqrt(1 - std::pow(0.999, step)) / (1 - std::pow(0.9, step));
    parameter.detach().addcdiv_(first, second.sqrt().add_(1e-7), -rate);
  }
};

}  // namespace

Weights train_autoencoder(const Array& samples, std::size_t steps, Stream stream) {
  const ComputeScope scope;
  Random random(stream);
  const Layers layers = initial_layers(samples.shape()[1], random);
  std::vector<AdamState> moments;
  moments.reserve(layers.parameters.size());
  for (const Tensor& parameter : layers.parameters)
    moments.push_back(
        {parameter.new_zeros(parameter.sizes()), parameter.new_zeros(parameter.sizes())});
  std::vector<std::size_t> rows(batch_size);
  for (std::size_t step = 1; step <= steps; ++step) {
    throw_if_interrupted();
    for (std::size_t& row : rows) row = random.below(samples.rows());
    const Tensor loss = loss_of(layers, to_tensor(samples.select(rows), {}), random);
    const std::vector<Tensor> gradients = gradients_of(loss, loss.new_ones({}), layers.parameters);
    for (std::size_t i = 0; i < moments.size(); ++i)
      moments[i].update(layers.parameters[i], gradients[i], static_cast<double>(step));
  }
  Weights weights;
  for (const Tensor& parameter : layers.parameters)
    weights.emplace(std::to_string(weights.size()),
                    Array(parameter.sizes().vec(), to_floats(parameter.detach())));
  return weights;
}

Autoencoder::Autoencoder(const Weights& weights) {
  const ComputeScope scope;
  Layers layers;
  for (const auto& [name, array] : weights) layers.parameters.push_back(to_tensor(array, {}));
  layers_ = std::make_shared<const Layers>(std::move(layers));
}

std::vector<float> Autoencoder::encode(const Array& samples) const {
  const ComputeScope scope;
  return to_floats(layers_->encode(to_tensor(samples, {}))[0]);
}

}  // namespace deepassay::engine
