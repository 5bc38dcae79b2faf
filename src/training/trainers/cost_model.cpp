#include "training/trainers/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "core/stopwatch.hpp"

namespace deepassay {
namespace {

/// Each timing is short, because a plan may have hundreds of variants.
constexpr double timing_seconds = 0.03;
/// After so many timings, variants share one for each batch size, so that planning stays quick.
constexpr std::size_t max_own_timings = 64;
/// Larger batches are not timed, since their time grows in proportion to their size.
constexpr std::int64_t largest_timed_batch = 512;

/// Files take whole blocks, and have a header of a few hundred bytes.
double on_disk(std::size_t bytes) {
  return std::ceil(static_cast<double>(bytes + 300) / 4096) * 4096;
}

/// Returns up to 512 of the rows, with zeros in place of their features.
DataView with_blank_features(const SplitGraph& split, const DataView& data) {
  const DataView rows = data.select(index_range(0, std::min<std::size_t>(512, data.size())));
  const Array zeros =
      split.as_features(std::vector<float>(rows.size() * element_count(split.feature_shape())));
  return DataView::of(std::make_shared<Dataset>(std::vector{Input{zeros}}, rows.targets));
}

}  // namespace

double CostModel::seconds_per_trained_row(const Variant& variant) {
  const std::int64_t batch = std::min({variant.recipe.batch_size, largest_timed_batch,
                                       static_cast<std::int64_t>(variant.trained_rows(subject_))});
  // Where steps are slow the layers dominate, and one timing for each batch size is enough.
  for (const std::string& key : {variant.digest, std::to_string(batch)}) {
    if (trained_row_seconds_.contains(key)) return trained_row_seconds_[key];
  }
  Variant timed = variant;
  timed.extension_edits.clear();  // A failure of theirs belongs to the mutant, not to the estimate.
  engine::Training training = timed.training(subject_, Stream(0));
  training.recipe.batch_size = batch;
  training.replicate = 0;
  if (const std::optional<SplitGraph> split = split_for(training)) {
    training.graph = split->head;
    training.data = with_blank_features(*split, training.data);
  }
  const double step = engine::time_step(training, device_, timing_seconds) *
                      static_cast<double>(engine::stack_width(training, device_));
  if (trained_row_seconds_.empty()) steps_are_slow_ = step > timing_seconds;
  const bool is_shared = steps_are_slow_ || trained_row_seconds_.size() >= max_own_timings;
  return trained_row_seconds_[is_shared ? std::to_string(batch) : variant.digest] =
             step / static_cast<double>(batch);
}

double CostModel::seconds_per_evaluated_row(bool of_head) {
  const SplitGraph* split = of_head && split_ ? &*split_ : nullptr;
  double& seconds = split != nullptr ? head_row_seconds_ : evaluated_row_seconds_;
  if (seconds > 0) return seconds;
  const Graph& graph = split != nullptr ? split->head : subject_.graph;
  const Weights weights = engine::initial_weights(graph, Stream(0), subject_.file_weights);
  DataView rows =
      DataView::of(subject_.train(), 0, std::min<std::size_t>(512, subject_.train()->rows()));
  if (split != nullptr) rows = with_blank_features(*split, rows);
  const engine::Evaluation evaluation{graph, weights, subject_.task, subject_.recipe.loss};
  engine::evaluate(evaluation, rows, device_);  // The first call also prepares LibTorch's kernels.
  const Stopwatch watch;
  engine::evaluate(evaluation, rows, device_);
  return seconds = watch.seconds() / static_cast<double>(rows.size());
}

double CostModel::training_seconds(const Variant& variant) {
  const Recipe& recipe = variant.recipe;
  std::size_t validated = subject_.train()->rows() - recipe.trained_rows(subject_.train()->rows());
  for (const NamedSet& set : subject_.sets) {
    if (set.name == recipe.validation_data) validated = set.data->rows();
  }
  if (!recipe.watches_validation()) validated = 0;
  return static_cast<double>(recipe.epochs) *
         ((static_cast<double>(variant.trained_rows(subject_)) * seconds_per_trained_row(variant)) +
          (static_cast<double>(validated) * seconds_per_evaluated_row(true)));
}

double CostModel::evaluation_seconds(std::size_t first_set, bool of_head) {
  std::size_t rows = 0;
  for (const NamedSet& set : std::span(subject_.sets).subspan(first_set)) rows += set.data->rows();
  return static_cast<double>(rows) * seconds_per_evaluated_row(of_head);
}

double CostModel::feature_seconds() { return split_ ? evaluation_seconds(0, false) : 0; }

double CostModel::weight_bytes() {
  if (weight_bytes_) return *weight_bytes_;
  std::size_t count = parameter_count(subject_.graph);
  for (const auto& [name, array] : Variant::of(subject_, {}).fixed) count -= array.size();
  return weight_bytes_.emplace(on_disk(count * sizeof(float)));
}

double CostModel::outcome_bytes(std::size_t first_set, bool with_outputs) const {
  Outcomes one = Outcomes::of(subject_.task, std::vector<float>(subject_.task.outputs), {0},
                              std::vector<float>(subject_.task.target_width()));
  if (!with_outputs) one.compact(subject_.task);
  const std::size_t row_bytes =
      std::span(one.losses).size_bytes() + std::span(one.classes).size_bytes() +
      std::span(one.pixel_counts).size_bytes() + std::span(one.outputs).size_bytes() +
      std::span(one.confidences).size_bytes();
  double bytes = on_disk(0);
  for (const NamedSet& set : std::span(subject_.sets).subspan(first_set))
    bytes += on_disk(set.data->rows() * row_bytes);
  return bytes;
}

}  // namespace deepassay
