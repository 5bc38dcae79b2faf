#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/stopwatch.hpp"
#include "data/metrics.hpp"
#include "engine/compute_scope.hpp"
#include "engine/learner.hpp"

namespace deepassay::engine {
namespace {

std::vector<std::size_t> draw_by_class(const DataView& data, const Weighting& weighting,
                                       Random random) {
  std::vector<double> sums;
  sums.reserve(data.size());
  double total = 0;
  for (const std::size_t row : data.rows)
    sums.push_back(total += weighting.sampler[static_cast<std::size_t>(data.data->targets()[row])]);
  std::vector<std::size_t> order(
      std::max(1L, std::lround(weighting.sampled_share * static_cast<double>(data.size()))));
  for (std::size_t& position : order)
    position =
        std::upper_bound(sums.begin(), sums.end() - 1, random.uniform() * total) - sums.begin();
  return order;
}

std::vector<std::size_t> epoch_order(const Training& training, Stream epoch) {
  if (!training.recipe.weighting.sampler.empty())
    return draw_by_class(training.data, training.recipe.weighting, Random(epoch.child("order")));
  std::vector<std::size_t> order = index_range(0, training.data.size());
  if (training.recipe.shuffle) Random(epoch.child("order")).shuffle(order);
  return order;
}

std::size_t batch_rows(const Training& training, std::size_t rows) {
  return std::min(static_cast<std::size_t>(training.recipe.batch_size), rows);
}

/// The epoch's mean loss, or nothing if the weights stopped being finite.
std::optional<double> run_epoch(Learner& learner, const Training& training, std::int64_t number) {
  const Stream epoch = training.stream.child("epoch").child(static_cast<std::uint64_t>(number));
  std::vector<std::size_t> order = epoch_order(training, epoch);
  const std::size_t batch = batch_rows(training, order.size());
  if (training.recipe.drop_last) order.resize(order.size() / batch * batch);
  const std::size_t steps = training.steps_per_epoch.value_or((order.size() + batch - 1) / batch);
  double sum = 0;
  for (std::size_t first = 0; first < order.size(); first += batch) {
    const auto positions = std::span(order).subspan(first, std::min(batch, order.size() - first));
    const double loss =
        learner.step(positions, epoch.child(first),
                     static_cast<double>(number) +
                         (static_cast<double>(first) / static_cast<double>(batch * steps)));
    // A loss can be NaN while its gradient is fine, as Poisson's is for a negative output.
    if (!std::isfinite(loss) && !learner.weights_are_finite()) return std::nullopt;
    sum += loss * static_cast<double>(positions.size());
  }
  if (!learner.weights_are_finite()) return std::nullopt;
  return sum / static_cast<double>(order.size());
}

/// What callbacks want to see fall, by their monitor's name.
using Watched = std::map<std::string, double>;

/// Adds the validation loss to the curve.
Watched validate(const Learner& learner, const Training& training, Curve& curve) {
  Watched watched{{"loss", curve.loss.back()}};
  if (!training.validation) return watched;
  const Outcomes outcomes =
      learner.network().evaluate(*training.validation, training.task, training.recipe.loss);
  const auto measure = [&, &targets = training.validation->targets](const char* metric) {
    return Metric{metric}.of(training.task, targets, outcomes);
  };
  watched["val_loss"] = curve.validation_loss.emplace_back(measure("loss") + learner.penalty());
  if (training.task.is_classification()) watched["val_accuracy"] = -measure("accuracy");
  return watched;
}

/// Counts the epochs since a value last fell.
struct Wait {
  std::optional<double> best;
  std::int64_t epochs = 0;

  bool improves(double value, double min_delta) {
    const bool is_better = !best || value < *best - min_delta;
    if (is_better) best = value;
    epochs = is_better ? 0 : epochs + 1;
    return is_better;
  }
};

class PlateauWatch {
 public:
  bool is_reached(const Plateau& plateau, const Watched& watched) {
    if (!watched.contains(plateau.monitor)) return false;
    if (cooldown_ > 0) {
      --cooldown_;
      wait_.epochs = 0;
    }
    if (wait_.improves(watched.at(plateau.monitor), plateau.min_delta) || cooldown_ > 0 ||
        wait_.epochs < plateau.patience)
      return false;
    cooldown_ = plateau.cooldown;
    wait_.epochs = 0;
    return true;
  }

 private:
  Wait wait_;
  std::int64_t cooldown_ = 0;
};

}  // namespace

Trained train(const Training& training, const Device& device) {
  const ComputeScope scope;
  const EarlyStopping& stopping = training.recipe.early_stopping;
  Learner learner(training, device);
  Trained result;
  Wait wait;
  PlateauWatch plateau;
  for (std::int64_t epoch = 0; epoch < training.recipe.epochs; ++epoch) {
    const std::optional<double> loss = run_epoch(learner, training, epoch);
    if (!loss) {
      return {
          .curve = result.curve,
          .divergence = fmt::format("the weights became NaN or infinite in epoch {}", epoch + 1)};
    }
    result.curve.loss.push_back(*loss);
    const Watched watched = validate(learner, training, result.curve);
    if (plateau.is_reached(training.recipe.plateau, watched))
      learner.lower_rate(training.recipe.plateau);
    if (!watched.contains(stopping.monitor)) continue;
    if (wait.improves(watched.at(stopping.monitor), stopping.min_delta)) {
      if (stopping.restore_best_weights) result.weights = learner.network().weights();
    } else if (wait.epochs >= stopping.patience) {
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
  const std::size_t batch = batch_rows(training, order.size());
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
