#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/stopwatch.hpp"
#include "data/metrics.hpp"
#include "engine/compute_scope.hpp"
#include "engine/learner.hpp"

namespace deepassay::engine {
namespace {

std::vector<std::size_t> epoch_order(const Training& training, Stream epoch) {
  std::vector<std::size_t> order = index_range(0, training.data.size());
  if (training.recipe.shuffle) Random(epoch.child("order")).shuffle(order);
  return order;
}

std::size_t batch_rows(const Training& training) {
  return std::min(static_cast<std::size_t>(training.recipe.batch_size), training.data.size());
}

/// The epoch's mean loss, or nothing if the weights stopped being finite.
std::optional<double> run_epoch(Learner& learner, const Training& training, Stream epoch) {
  const std::vector<std::size_t> order = epoch_order(training, epoch);
  const std::size_t batch = batch_rows(training);
  double sum = 0;
  for (std::size_t first = 0; first < order.size(); first += batch) {
    const auto positions = std::span(order).subspan(first, std::min(batch, order.size() - first));
    const double loss = learner.step(positions, epoch.child(first));
    // A loss can be NaN while its gradient is fine, as Poisson's is for a negative output.
    if (!std::isfinite(loss) && !learner.weights_are_finite()) return std::nullopt;
    sum += loss * static_cast<double>(positions.size());
  }
  if (!learner.weights_are_finite()) return std::nullopt;
  return sum / static_cast<double>(order.size());
}

/// Adds the validation loss to the curve, and returns what early stopping wants to see fall.
std::optional<double> validate(const Learner& learner, const Training& training, Curve& curve) {
  const std::string& monitor = training.recipe.early_stopping.monitor;
  std::optional<double> watched;
  if (monitor == "loss") watched = curve.loss.back();
  if (!training.validation) return watched;
  const Outcomes outcomes =
      learner.network().evaluate(*training.validation, training.task, training.recipe.loss);
  const auto measure = [&, &targets = training.validation->targets](const char* metric) {
    return Metric{metric}.of(training.task, targets, outcomes);
  };
  curve.validation_loss.push_back(measure("loss") + learner.penalty());
  if (monitor == "val_loss") watched = curve.validation_loss.back();
  if (monitor == "val_accuracy") watched = -measure("accuracy");
  return watched;
}

}  // namespace

Trained train(const Training& training, const Device& device) {
  const ComputeScope scope;
  const EarlyStopping& stopping = training.recipe.early_stopping;
  Learner learner(training, device);
  Trained result;
  std::optional<double> best;
  std::int64_t epochs_since_best = 0;
  for (std::int64_t epoch = 0; epoch < training.recipe.epochs; ++epoch) {
    const Stream stream = training.stream.child("epoch").child(static_cast<std::uint64_t>(epoch));
    const std::optional<double> loss = run_epoch(learner, training, stream);
    if (!loss) {
      return {
          .curve = result.curve,
          .divergence = fmt::format("the weights became NaN or infinite in epoch {}", epoch + 1)};
    }
    result.curve.loss.push_back(*loss);
    const std::optional<double> watched = validate(learner, training, result.curve);
    if (!watched) continue;
    if (!best || *watched < *best - stopping.min_delta) {
      best = watched;
      epochs_since_best = 0;
      if (stopping.restore_best_weights) result.weights = learner.network().weights();
    } else if (++epochs_since_best >= stopping.patience) {
      break;
    }
  }
  if (result.weights.empty()) result.weights = learner.network().weights();
  return result;
}

double time_step(const Training& training, const Device& device, double seconds) {
  const ComputeScope scope;
  Learner learner(training, device);
  const std::vector<std::size_t> order = epoch_order(training, training.stream);
  const std::size_t batch = batch_rows(training);
  std::size_t steps = 0;
  const auto mean_time_over = [&](double limit) {
    const Stopwatch watch;
    const std::size_t before = steps;
    while (steps == before || watch.seconds() < limit) {
      const std::size_t first = steps % (order.size() / batch) * batch;
      learner.step(std::span(order).subspan(first, batch), training.stream.child(steps++));
    }
    return watch.seconds() / static_cast<double>(steps - before);
  };
  mean_time_over(seconds / 4);
  return mean_time_over(seconds);
}

}  // namespace deepassay::engine
