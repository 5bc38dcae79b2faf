#include "engine/training/objective.hpp"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <numeric>

namespace deepassay::engine {

std::vector<float> row_weights(const Training& training, std::span<const std::size_t> positions) {
  const Weighting& weighting = training.recipe.weighting;
  std::vector<double> weights(positions.size(), 1);
  for (std::size_t i = 0; i < weights.size() && !weighting.class_weights.empty(); ++i)
    weights[i] =
        weighting.class_weights[static_cast<std::size_t>(training.data.target(positions[i])[0])];
  // As in PyTorch and Keras, a batch's loss is the mean over all its pixels that are not ignored.
  const std::optional<float> ignored = training.task.masks.ignored_label;
  for (std::size_t i = 0; i < weights.size() && ignored; ++i) {
    const std::span<const float> mask = training.data.target(positions[i]);
    weights[i] = static_cast<double>(std::ssize(mask) - std::ranges::count(mask, *ignored));
  }
  const double total = weighting.weighted_mean || ignored
                           ? std::reduce(weights.begin(), weights.end())
                           : static_cast<double>(weights.size());
  std::vector<float> shares(weights.size());
  const double scale = training.recipe.loss.scale(positions.size());
  for (std::size_t i = 0; i < shares.size() && total > 0; ++i)
    shares[i] = static_cast<float>(scale * weights[i] / total);
  return shares;
}

Tensor training_targets(const Training& training, std::span<const Rows> lists,
                        const Device& device) {
  const Recipe& recipe = training.recipe;
  Tensor targets = target_tensor(lists, training.task, device);
  if (recipe.label_smoothing <= 0) return targets;
  const Tensor kept = targets * (1 - recipe.label_smoothing);
  const double spread = recipe.label_smoothing / static_cast<double>(training.task.classes);
  const std::vector<double>& by_class = recipe.weighting.class_weights;
  if (!recipe.weighting.weighted_mean || by_class.size() != training.task.outputs)
    return kept + spread;
  // PyTorch weights the smoothed mass by the class that receives it, not by the row's label.
  const Tensor weights = to_tensor(Array({std::ssize(by_class)}, by_class), device);
  return kept + (weights * spread / (targets * weights).sum(-1, true).clamp_min(1e-12));
}

std::vector<double> penalties(std::span<const Parameter> parameters, std::int64_t instances) {
  const c10::NoGradGuard no_gradients;
  std::vector<double> sums(instances);
  const auto add = [&](double factor, const Tensor& terms) {
    const std::vector<float> each = to_floats(terms.reshape({instances, -1}).sum(1));
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += factor * each[i];
  };
  for (const auto& [name, spec, value] : parameters) {
    if (spec.penalty.l1 > 0) add(spec.penalty.l1, value.abs());
    if (spec.penalty.l2 > 0) add(spec.penalty.l2, value.square());
  }
  return sums;
}

ActivityPenalties::ActivityPenalties(const Graph& graph) {
  for (const Layer& layer : graph.layers) {
    if (layer.activity.factors.any()) by_layer_[layer.name] = layer.activity;
  }
}

Watcher ActivityPenalties::adding_to(Tensor& sum, std::size_t batch_rows) const {
  return [this, &sum, batch_rows](const std::string& layer, const Tensor& output) {
    const auto found = by_layer_.find(layer);
    if (found == by_layer_.end()) return;
    const auto& [factors, is_summed] = found->second;
    const Tensor penalty = (output.abs().sum() * factors.l1) + (output.square().sum() * factors.l2);
    const Tensor counted = is_summed ? penalty : penalty / static_cast<double>(batch_rows);
    sum = sum.defined() ? sum + counted : counted;
  };
}

void add_penalty_gradients(std::span<const Parameter> parameters, std::vector<Tensor>& gradients) {
  const c10::NoGradGuard no_gradients;
  auto gradient = gradients.begin();
  for (const auto& [name, spec, value] : parameters) {
    if (!spec.trainable) continue;
    if (spec.penalty.l1 > 0) *gradient = gradient->add(value.sign(), spec.penalty.l1);
    if (spec.penalty.l2 > 0) *gradient = gradient->add(value, 2 * spec.penalty.l2);
    ++gradient;
  }
}

}  // namespace deepassay::engine
