#pragma once

#include "engine/dense_chain.hpp"
#include "engine/engine.hpp"
#include "engine/network.hpp"
#include "engine/updater.hpp"

namespace deepassay::engine {

/// A network in training, one step at a time.
class Learner {
 public:
  Learner(const Training& training, const Device& device);

  /// Learns from the batch at these positions, and returns its loss before the update.
  double step(std::span<const std::size_t> positions, Stream stream);

  double penalty() const;
  bool weights_are_finite() const;
  const Network& network() const { return network_; }

 private:
  void add_penalty_gradients(std::vector<Tensor>& gradients) const;

  const Training& training_;
  Device device_;
  Network network_;
  std::vector<Tensor> trainable_;
  Updater updater_;
  std::size_t rows_at_once_;
  std::optional<DenseChain> chain_;
};

}  // namespace deepassay::engine
