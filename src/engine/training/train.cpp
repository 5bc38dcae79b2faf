#include <algorithm>

#include "core/stopwatch.hpp"
#include "engine/compute_scope.hpp"
#include "engine/stream_scope.hpp"
#include "engine/training/batch_memory.hpp"
#include "engine/training/training_loop.hpp"

namespace deepassay::engine {
namespace {

/// Steps an instance group and the training loops of its members together.
class TrainingRun {
 public:
  TrainingRun(std::span<const Training> members, std::size_t width, const Device& device)
      : steps_per_epoch_(members[0].steps_per_epoch),
        group_(width > 1 ? make_stack(members, width, device)
                         : make_single_instance(members[0], device)) {
    loops_.reserve(members.size());
    for (const Training& member : members) loops_.emplace_back(member, *group_, loops_.size());
  }

  void start_epoch(std::int64_t number) {
    for (TrainingLoop& loop : loops_) loop.start_epoch(number);
  }

  std::size_t steps() const { return loops_[0].steps(); }

  std::vector<double> step(std::int64_t epoch, std::size_t step) {
    std::vector<TrainingBatch> batches;
    batches.reserve(loops_.size());
    for (const TrainingLoop& loop : loops_) batches.push_back(loop.batch_at(step));
    const auto of_epoch = static_cast<double>(steps_per_epoch_.value_or(steps()));
    return group_->step(batches,
                        static_cast<double>(epoch) + (static_cast<double>(step) / of_epoch));
  }

  void train(std::vector<Trained>& results) {
    for (std::int64_t epoch = 0; !has_ended(); ++epoch) {
      start_epoch(epoch);
      for (std::size_t index = 0; index < steps() && !has_ended(); ++index) {
        const std::vector<double> losses = step(epoch, index);
        for (std::size_t i = 0; i < losses.size(); ++i) loops_[i].record_loss(index, losses[i]);
      }
      for (TrainingLoop& loop : loops_) loop.end_epoch();
    }
    for (TrainingLoop& loop : loops_) results.push_back(loop.take_result());
  }

 private:
  bool has_ended() const { return std::ranges::all_of(loops_, &TrainingLoop::has_ended); }

  std::optional<std::size_t> steps_per_epoch_;
  std::unique_ptr<InstanceGroup> group_;
  std::vector<TrainingLoop> loops_;
};

}  // namespace

std::vector<Trained> train_together(std::span<const Training> members, const Device& device) {
  const ComputeScope scope;
  const StreamScope stream(device);
  const std::size_t width = stack_width(members[0], device);
  const std::size_t at_once = width > 1 ? members.size() : 1;
  std::vector<Trained> results;
  for (std::size_t first = 0; first < members.size(); first += at_once)
    TrainingRun(members.subspan(first, at_once), width, device).train(results);
  return results;
}

Trained train(const Training& training, const Device& device) {
  return std::move(train_together({&training, 1}, device)[0]);
}

double time_step(const Training& training, const Device& device, double seconds) {
  const ComputeScope scope;
  const std::size_t width = stack_width(training, device);
  // A whole batch may not fit into memory, so a smaller one is timed, and its time is scaled up.
  const std::size_t batch =
      std::min(static_cast<std::size_t>(training.recipe.batch_size), training.data.size());
  const std::size_t row_values = whole_batch_row_values(training.graph);
  const std::size_t timed_rows =
      row_values == 0 ? batch : std::min(batch, 2 + (small_batch_values / row_values));
  std::vector<Training> members(width, training);
  for (std::size_t i = 0; i < width; ++i) {
    members[i].replicate = i;
    members[i].stream = training.stream.child(i);
    members[i].recipe.drop_last = true;
    members[i].recipe.batch_size = static_cast<std::int64_t>(timed_rows);
  }
  TrainingRun timed(members, width, device);
  timed.start_epoch(0);
  std::size_t steps = 0;
  const auto mean_time_over = [&](double limit) {
    const Stopwatch watch;
    const std::size_t before = steps;
    while (steps == before || watch.seconds() < limit) timed.step(0, steps++ % timed.steps());
    return watch.seconds() / static_cast<double>((steps - before) * width);
  };
  // A short warm-up keeps one-time costs, such as allocation, out of the measurement.
  mean_time_over(seconds / 4);
  return mean_time_over(seconds) * static_cast<double>(batch) / static_cast<double>(timed_rows);
}

}  // namespace deepassay::engine
