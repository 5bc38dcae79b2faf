#include "training/trainers/feature_cache.hpp"

#include <algorithm>

#include "core/hash.hpp"

namespace deepassay {
namespace {

/// One set's features may take 1 GB, and those of all sets and backbones twice as much.
constexpr std::size_t most_features_of_a_set = 250'000'000;
constexpr std::size_t most_cached_features = 2 * most_features_of_a_set;

/// Whether running the backbone once saves work, and leaves the loss as it is.
bool is_worth_caching(const Graph& backbone) {
  const std::vector<GraphParameter> parameters = parameters_of(backbone);
  const auto computes = [](const GraphParameter& own) { return own.layer->type != "embedding"; };
  const auto has_penalty = [](const GraphParameter& own) { return own.spec.penalty.any(); };
  const auto has_activity_penalty = [](const Layer& layer) { return layer.activity.factors.any(); };
  return std::ranges::any_of(parameters, computes) &&
         std::ranges::none_of(parameters, has_penalty) &&
         std::ranges::none_of(backbone.layers, has_activity_penalty);
}

void add_backbone_weights(const Graph& backbone, const Weights& start, engine::Trained& trained) {
  for (engine::Trained& earlier : trained.earlier) add_backbone_weights(backbone, start, earlier);
  if (trained.divergence) return;
  for (const GraphParameter& own : parameters_of(backbone))
    trained.weights.emplace(own.name, start.at(own.name));
}

}  // namespace

std::optional<SplitGraph> split_for(const Graph& graph, const DataView& data) {
  if (data.augmentation || !data.noise.empty() ||
      std::ranges::none_of(graph.layers, &Layer::frozen) ||
      std::ranges::any_of(graph.layers, &Layer::outline))
    return std::nullopt;
  const Graph needed = needed_for_first_output(graph);
  const BackboneCut cut = cut_of(needed);
  if (cut.backbone_layers == 0 || cut.crossing.size() != 1) return std::nullopt;
  SplitGraph split(needed, cut);
  if (data.data->rows() * element_count(split.feature_shape()) > most_features_of_a_set ||
      !is_worth_caching(split.backbone))
    return std::nullopt;
  return split;
}

std::optional<SplitGraph> split_for(const engine::Training& training) {
  if (training.validation && !split_for(training.graph, *training.validation)) return std::nullopt;
  return split_for(training.graph, training.data);
}

class FeatureCache::Features {
 public:
  Features(std::size_t size, std::size_t parts) : size_(size), values_(size), parts_(parts) {}

  std::size_t size() const { return size_; }

  /// Each caller first computes the parts that no other is at, and then waits for the rest.
  std::shared_ptr<const Dataset> get(const SplitGraph& split, const Weights& weights,
                                     const Dataset& data, const engine::Device& device) {
    for (const bool waits : {false, true}) {
      for (std::size_t index = 0; index < parts_.size(); ++index) {
        Part& part = parts_[index];
        std::unique_lock lock(part.mutex, std::try_to_lock);
        if (!lock && waits) lock.lock();
        if (!lock || part.is_done) continue;
        split.compute_features(weights, data, index, device, values_);
        part.is_done = true;
      }
    }
    const std::scoped_lock lock(mutex_);
    if (!whole_) {
      whole_ = std::make_shared<Dataset>(std::vector{Input{split.as_features(std::move(values_))}},
                                         data.targets());
    }
    return whole_;
  }

 private:
  struct Part {
    std::mutex mutex;
    bool is_done = false;
  };

  std::size_t size_;
  std::vector<float> values_;
  std::vector<Part> parts_;
  std::mutex mutex_;
  std::shared_ptr<const Dataset> whole_;
};

DataView FeatureCache::features_of(const SplitGraph& split, const Weights& weights, DataView data) {
  // A mutant may have changed the backbone's layers or its weights.
  std::string key = data.data->digest() + digest_of(to_text(Json(split.backbone)));
  for (const GraphParameter& own : parameters_of(split.backbone))
    key += digest_of(weights.at(own.name).bytes());
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::find(entries_, key, &decltype(entries_)::value_type::first);
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
  } else {
    const std::size_t size = data.data->rows() * element_count(split.feature_shape());
    std::size_t total = size;
    std::erase_if(entries_, [&](const auto& entry) {
      return (total += entry.second->size()) > most_cached_features;
    });
    entries_.emplace_front(key, std::make_shared<Features>(size, SplitGraph::parts_of(*data.data)));
  }
  const std::shared_ptr<Features> features = entries_.front().second;
  lock.unlock();
  data.data = features->get(split, weights, *data.data, device_);
  return data;
}

std::vector<engine::Trained> FeatureCache::train_together(std::vector<engine::Training> members) {
  const std::optional<SplitGraph> split = split_for(members[0]);
  if (!split) return engine::train_together(members, device_);
  for (engine::Training& member : members) {
    member.graph = split->head;
    member.data = features_of(*split, member.start, std::move(member.data));
    if (member.validation)
      member.validation = features_of(*split, member.start, *member.validation);
  }
  std::vector<engine::Trained> results = engine::train_together(members, device_);
  for (engine::Trained& trained : results)
    add_backbone_weights(split->backbone, members[0].start, trained);
  return results;
}

Outcomes FeatureCache::evaluate(const engine::Evaluation& evaluation, const DataView& data) {
  const auto& [graph, weights, task, loss] = evaluation;
  const std::optional<SplitGraph> split = split_for(graph, data);
  if (!split) return engine::evaluate(evaluation, data, device_);
  return engine::evaluate({split->head, weights, task, loss}, features_of(*split, weights, data),
                          device_);
}

}  // namespace deepassay
