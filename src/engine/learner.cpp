#include "engine/learner.hpp"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <numeric>

#include "core/interrupt.hpp"

namespace deepassay::engine {
namespace {

std::vector<Tensor> trainable_values(const Network& network) {
  std::vector<Tensor> values;
  for (const Parameter& parameter : network.parameters()) {
    if (parameter.spec.trainable) values.push_back(parameter.value);
  }
  return values;
}

Tensor smoothed(const Tensor& targets, const Recipe& recipe, const Task& task,
                const Device& device) {
  const Tensor kept = targets * (1 - recipe.label_smoothing);
  const double spread = recipe.label_smoothing / static_cast<double>(task.classes);
  const std::vector<double>& by_class = recipe.weighting.class_weights;
  if (!recipe.weighting.weighted_mean || by_class.size() != task.outputs) return kept + spread;
  // PyTorch weights what is spread by the class that gets it, and not by the row's own.
  const Tensor weights = to_tensor(Array({std::ssize(by_class)}, by_class), device);
  return kept + (weights * spread / (targets * weights).sum(-1, true).clamp_min(1e-12));
}

}  // namespace

Learner::Learner(const Training& training, const Device& device)
    : training_(training),
      device_(device),
      network_(training.graph,
               initial_weights(training.graph, training.stream.child("weights"), training.start),
               device),
      trainable_(trainable_values(network_)),
      updater_(training.recipe, network_.parameters(), device),
      rows_at_once_(network_.rows_at_once(training.activation_budget)),
      chain_(device.uses_cpu_kernels() ? DenseChain::of(training, network_) : std::nullopt) {}

std::vector<double> Learner::row_shares(std::span<const std::size_t> positions) const {
  const Weighting& weighting = training_.recipe.weighting;
  std::vector<double> shares(positions.size(), 1);
  for (std::size_t i = 0; i < shares.size() && !weighting.class_weights.empty(); ++i)
    shares[i] =
        weighting.class_weights[static_cast<std::size_t>(training_.data.target(positions[i])[0])];
  const double total = weighting.weighted_mean ? std::reduce(shares.begin(), shares.end())
                                               : static_cast<double>(shares.size());
  for (double& share : shares) share = total > 0 ? share / total : 0;
  return shares;
}

void Learner::lower_rate(const Plateau& plateau) {
  const double least = plateau.min_learning_rate / training_.recipe.optimizer.learning_rate;
  if (plateau_factor_ > least) plateau_factor_ = std::max(least, plateau_factor_ * plateau.factor);
}

double Learner::step(std::span<const std::size_t> positions, Stream stream, double epochs_done) {
  const Recipe& recipe = training_.recipe;
  const Loss& loss = recipe.loss;
  const std::vector<double> shares = row_shares(positions);
  const std::size_t rows = positions.size();
  const std::size_t parts = (rows + rows_at_once_ - 1) / rows_at_once_;
  const double row_share = 1 / static_cast<double>(rows);
  double total = penalty();
  std::vector<Tensor> gradients;
  LookupSquares squares;
  const bool wants_squares = recipe.optimizer.settings.contains("sparse_squares");
  for (std::size_t index = 0; index < parts; ++index) {
    throw_if_interrupted();
    const std::size_t first = index * rows / parts;
    const auto part = positions.subspan(first, ((index + 1) * rows / parts) - first);
    const Pass pass{true, stream, first, static_cast<double>(part.size()) * row_share,
                    wants_squares ? &squares : nullptr};
    const Output output = chain_ ? chain_->forward(training_.data, part, stream)
                                 : network_.forward(training_.data, part, pass, &loss);
    Tensor targets = target_tensor(training_.data, part, training_.task, device_, stream);
    if (recipe.label_smoothing > 0) targets = smoothed(targets, recipe, training_.task, device_);
    const Tensor losses = row_losses(loss, targets, output);
    const std::vector<float> values = to_floats(losses);
    const Tensor weights = host_tensor({std::ssize(values)});
    for (std::size_t i = 0; i < values.size(); ++i) {
      total += values[i] * shares[first + i];
      floats_of(weights)[i] = static_cast<float>(shares[first + i]);
    }
    std::vector<Tensor> found = gradients_of(losses, to_device(weights, device_),
                                             chain_ ? std::vector{output.scores} : trainable_);
    if (chain_) found = chain_->backward(found[0]);
    if (index == 0) {
      gradients = std::move(found);
      continue;
    }
    for (std::size_t i = 0; i < found.size(); ++i) gradients[i] = gradients[i] + found[i];
  }
  // A penalty makes Keras' gradient dense.
  for (const Parameter& parameter : network_.parameters()) {
    if (parameter.spec.penalty.any()) squares.erase(parameter.value.unsafeGetTensorImpl());
  }
  if (!squares.empty()) updater_.use_squares(squares, gradients);
  add_penalty_gradients(gradients);
  updater_.step(std::move(gradients), recipe.schedule.at(epochs_done) * plateau_factor_,
                recipe.momentum_schedule.at(epochs_done));
  return total;
}

double Learner::penalty() const {
  const c10::NoGradGuard no_gradients;
  double sum = 0;
  for (const auto& [name, spec, value] : network_.parameters()) {
    if (spec.penalty.l1 > 0) sum += spec.penalty.l1 * value.abs().sum().item<double>();
    if (spec.penalty.l2 > 0) sum += spec.penalty.l2 * value.square().sum().item<double>();
  }
  return sum;
}

void Learner::add_penalty_gradients(std::vector<Tensor>& gradients) const {
  const c10::NoGradGuard no_gradients;
  auto gradient = gradients.begin();
  for (const auto& [name, spec, value] : network_.parameters()) {
    if (!spec.trainable) continue;
    if (spec.penalty.l1 > 0) *gradient = gradient->add(value.sign(), spec.penalty.l1);
    if (spec.penalty.l2 > 0) *gradient = gradient->add(value, 2 * spec.penalty.l2);
    ++gradient;
  }
}

bool Learner::weights_are_finite() const {
  const c10::NoGradGuard no_gradients;
  return std::ranges::all_of(network_.parameters(), [](const Parameter& parameter) {
    return parameter.spec.initializer.kind == Initializer::Kind::kept ||
           std::isfinite(parameter.value.abs().max().item<float>());
  });
}

}  // namespace deepassay::engine
