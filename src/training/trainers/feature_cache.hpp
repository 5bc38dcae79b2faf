#pragma once

#include <list>
#include <mutex>

#include "training/backbone.hpp"

namespace deepassay {

/// Returns the split at which the backbone's features may stand in for these rows, if there is one.
/// The answer never depends on what is cached, so results do not either.
std::optional<SplitGraph> split_for(const Graph& graph, const DataView& data);
std::optional<SplitGraph> split_for(const engine::Training& training);

/// Runs each frozen backbone once on each data set, so that trainings and evaluations run only the
/// head. Threads may share a cache, and then share the work too.
class FeatureCache {
 public:
  explicit FeatureCache(const engine::Device& device) : device_(device) {}

  /// These give what the engine's functions of the same name would, up to rounding.
  std::vector<engine::Trained> train_together(std::vector<engine::Training> members);
  Outcomes evaluate(const engine::Evaluation& evaluation, const DataView& data);

 private:
  class Features;

  DataView features_of(const SplitGraph& split, const Weights& weights, DataView data);

  engine::Device device_;
  std::mutex mutex_;
  /// The most recently used come first.
  std::list<std::pair<std::string, std::shared_ptr<Features>>> entries_;
};

}  // namespace deepassay
