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

  /// Learns from the batch at these positions, and returns its loss before the update. Schedules
  /// are read at `epochs_done`.
  double step(std::span<const std::size_t> positions, Stream stream, double epochs_done = 0);

  /// For all later steps.
  void lower_rate(const Plateau& plateau);

  double penalty() const;
  bool weights_are_finite() const;
  const Network& network() const { return network_; }

 private:
  /// How much each row counts in its batch's loss.
  std::vector<double> row_shares(std::span<const std::size_t> positions) const;
  void add_penalty_gradients(std::vector<Tensor>& gradients) const;

  const Training& training_;
  Device device_;
  Network network_;
  std::vector<Tensor> trainable_;
  Updater updater_;
  std::size_t rows_at_once_;
  std::optional<DenseChain> chain_;
  double plateau_factor_ = 1;
};

}  // namespace deepassay::engine
