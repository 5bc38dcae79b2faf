#include "engine/training/training_loop.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/metrics.hpp"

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

std::vector<std::size_t> epoch_order(const Training& training, Random random) {
  if (!training.recipe.weighting.sampler.empty())
    return draw_by_class(training.data, training.recipe.weighting, random);
  std::vector<std::size_t> order = index_range(0, training.data.size());
  if (training.recipe.shuffle) random.shuffle(order);
  return order;
}

}  // namespace

bool TrainingLoop::Patience::improves(double value, double min_delta) {
  const bool is_better = !best || value < *best - min_delta;
  if (is_better) best = value;
  epochs = is_better ? 0 : epochs + 1;
  return is_better;
}

void TrainingLoop::start_epoch(std::int64_t number) {
  epoch_ = number;
  stream_ = training_.stream.child("epoch").child(static_cast<std::uint64_t>(number));
  order_ = epoch_order(training_, Random(stream_.child("order")));
  batch_size_ = std::min(static_cast<std::size_t>(training_.recipe.batch_size), order_.size());
  if (training_.recipe.drop_last) order_.resize(order_.size() / batch_size_ * batch_size_);
  loss_sum_ = 0;
  if (!has_ended_ && number >= training_.recipe.epochs) end(so_far());
}

TrainingBatch TrainingLoop::batch_at(std::size_t step) const {
  const std::size_t first = step * batch_size_;
  const auto& [batches, remainder] = training_.recipe.accumulation;
  const std::size_t earlier =
      remainder == "continue" ? static_cast<std::size_t>(epoch_) * steps() : 0;
  return {
      .positions = std::span(order_).subspan(first, std::min(batch_size_, order_.size() - first)),
      .stream = stream_.child(first),
      .updates = (earlier + step + 1) % static_cast<std::size_t>(batches) == 0 ||
                 (step + 1 == steps() && remainder == "update"),
      .clears = step == 0 && remainder == "drop"};
}

void TrainingLoop::record_loss(std::size_t step, double loss) {
  // A loss can be NaN while its gradient is fine, as Poisson's is for a negative output.
  if (!std::isfinite(loss)) end_if_diverged();
  loss_sum_ += loss * static_cast<double>(batch_at(step).positions.size());
}

void TrainingLoop::end_if_diverged() {
  if (has_ended_ || group_.weights_are_finite(member_)) return;
  end({.curve = curve_,
       .divergence = fmt::format("the weights became NaN or infinite in epoch {}", epoch_ + 1)});
}

void TrainingLoop::end_epoch() {
  end_if_diverged();
  if (has_ended_) return;
  curve_.loss.push_back(loss_sum_ / static_cast<double>(order_.size()));
  const MonitoredValues monitored = validate();
  follow_plateau(monitored);
  keep_if_best(monitored);
  if (stops_early(monitored) || epoch_ + 1 == training_.recipe.epochs) {
    end(so_far());
  } else if (std::ranges::count(training_.earlier_ends, epoch_ + 1) > 0) {
    earlier_.push_back(so_far());
  }
}

TrainingLoop::MonitoredValues TrainingLoop::validate() {
  MonitoredValues monitored{{"loss", curve_.loss.back()}};
  if (!training_.validation) return monitored;
  const Outcomes outcomes = group_.evaluate(member_, *training_.validation);
  const auto measure = [&, &targets = training_.validation->targets](const char* metric) {
    return Metric{metric}.of(training_.task, targets, outcomes);
  };
  const double scale =
      training_.recipe.loss.scale(std::min(batch_size_, training_.validation->size()));
  monitored["val_loss"] =
      curve_.validation_loss.emplace_back((scale * measure("loss")) + group_.penalty(member_) +
                                          group_.activity_penalty(*training_.validation));
  if (training_.task.is_classification()) monitored["val_accuracy"] = -measure("accuracy");
  return monitored;
}

void TrainingLoop::follow_plateau(const MonitoredValues& monitored) {
  const auto found = monitored.find(training_.recipe.plateau.monitor);
  if (found == monitored.end()) return;
  plateau_.step(found->first == "val_accuracy" ? -found->second : found->second);
  group_.set_plateau_factor(plateau_.factor());
}

void TrainingLoop::keep_if_best(const MonitoredValues& monitored) {
  const auto& [monitor, prefers_later] = training_.recipe.checkpoint;
  if (!monitored.contains(monitor)) return;
  const double value = monitored.at(monitor);
  const double best = checkpoint_value_.value_or(HUGE_VAL);
  if (value < best || (prefers_later && value == best)) {
    checkpoint_value_ = value;
    best_weights_ = group_.weights(member_);
  }
}

bool TrainingLoop::stops_early(const MonitoredValues& monitored) {
  const EarlyStopping& stopping = training_.recipe.early_stopping;
  if (!monitored.contains(stopping.monitor)) return false;
  if (!stop_wait_.improves(monitored.at(stopping.monitor), stopping.min_delta))
    return stop_wait_.epochs >= stopping.patience;
  if (stopping.restore_best_weights) best_weights_ = group_.weights(member_);
  return false;
}

Trained TrainingLoop::so_far() const {
  Trained result{best_weights_.empty() ? group_.final_weights(member_) : best_weights_, curve_};
  // Unchanged weights reuse the starting arrays, so snapshots share a frozen backbone.
  for (const auto& [name, start] : training_.start) {
    const auto found = result.weights.find(name);
    if (found != result.weights.end() && found->second.bytes() == start.bytes())
      found->second = start;
  }
  return result;
}

void TrainingLoop::end(Trained result) {
  earlier_.resize(training_.earlier_ends.size(), result);
  result_ = std::move(result);
  result_.earlier = std::move(earlier_);
  has_ended_ = true;
}

}  // namespace deepassay::engine
