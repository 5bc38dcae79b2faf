#include "engine/objective.hpp"

#include <c10/core/GradMode.h>

#include <numeric>

namespace deepassay::engine {

std::vector<float> row_shares(const Training& training, std::span<const std::size_t> positions) {
  const Weighting& weighting = training.recipe.weighting;
  std::vector<double> weights(positions.size(), 1);
  for (std::size_t i = 0; i < weights.size() && !weighting.class_weights.empty(); ++i)
    weights[i] =
        weighting.class_weights[static_cast<std::size_t>(training.data.target(positions[i])[0])];
  const double total = weighting.weighted_mean ? std::reduce(weights.begin(), weights.end())
                                               : static_cast<double>(weights.size());
  std::vector<float> shares(weights.size());
  for (std::size_t i = 0; i < shares.size() && total > 0; ++i)
    shares[i] = static_cast<float>(weights[i] / total);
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
  // PyTorch weights what is spread by the class that gets it, and not by the row's own.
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
