#pragma once

#include <map>

#include "engine/engine.hpp"
#include "engine/network/batch_inputs.hpp"
#include "engine/network/network.hpp"

// A recipe adds sample weights, label smoothing and penalties to the plain loss.
namespace deepassay::engine {

/// Returns each row's weight in its batch's loss.
std::vector<float> row_weights(const Training& training, std::span<const std::size_t> positions);

Tensor training_targets(const Training& training, std::span<const Rows> lists,
                        const Device& device);

/// Returns one penalty sum for each of the `instances` along the parameters' first axis.
std::vector<double> penalties(std::span<const Parameter> parameters, std::int64_t instances);

/// The penalties on the outputs of a graph's layers.
class ActivityPenalties {
 public:
  explicit ActivityPenalties(const Graph& graph);

  bool any() const { return !by_layer_.empty(); }

  /// Watches a forward pass over a part of a batch, and adds what that part gives to the batch's
  /// loss to `sum`, which may start undefined.
  Watcher adding_to(Tensor& sum, std::size_t batch_rows) const;

 private:
  std::map<std::string, ActivityPenalty> by_layer_;
};

/// Adds the penalties' gradients to `gradients`, which has one per trainable parameter.
void add_penalty_gradients(std::span<const Parameter> parameters, std::vector<Tensor>& gradients);

}  // namespace deepassay::engine
