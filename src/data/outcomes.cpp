#include "data/outcomes.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace deepassay {
namespace {

constexpr std::size_t kept_mask_scores = 64;

/// Returns one of the equal parts that `values` has for `rows` inputs.
template <class Value>
std::span<const Value> part_of(const std::vector<Value>& values, std::size_t row,
                               std::size_t rows) {
  const std::size_t width = values.size() / rows;
  return std::span(values).subspan(row * width, width);
}

template <class Values>
void extend(Values& values, const auto& more) {
  values.insert(values.end(), more.begin(), more.end());
}

/// Replaces the scores of every pixel by the counts of each class.
void reduce_masks(const Task& task, std::span<const float> targets, Outcomes& outcomes) {
  const std::size_t pixels = task.masks.pixels();
  if (targets.size() != outcomes.losses.size() * pixels)
    throw std::logic_error("the outcomes of a segmentation need its targets");
  const std::size_t count = std::min(kept_mask_scores, task.outputs);
  std::vector<float> kept;
  for (std::size_t row = 0; row < outcomes.losses.size(); ++row) {
    const std::span<const float> output = outcomes.output(row);
    for (const auto& [labelled, predicted, correct] :
         overlaps_of(task.masks, task.prediction(output), targets.subspan(row * pixels, pixels))) {
      for (const double area : {labelled, predicted, correct})
        outcomes.pixel_counts.push_back(static_cast<std::uint32_t>(area));
    }
    // An odd step keeps the scores from all lying in one column of an image or in one channel.
    const std::size_t step = (task.outputs / count) | 1U;
    for (std::size_t i = 0; i < count; ++i) kept.push_back(output[(i * step) % task.outputs]);
  }
  outcomes.outputs = std::move(kept);
}

constexpr double full_confidence = 65535;

std::uint16_t confidence_of(const Task& task, std::span<const float> scores) {
  double top = std::ranges::max(scores);
  // Negative scores of several classes are logarithms, whatever the loss makes of them.
  if (task.threshold == 0 || (scores.size() > 1 && std::ranges::min(scores) < 0)) {
    double sum = scores.size() == 1 ? 1 + std::exp(-top) : 0;
    for (std::size_t i = 0; scores.size() > 1 && i < scores.size(); ++i)
      sum += std::exp(scores[i] - top);
    top = 1 / sum;
  }
  if (scores.size() == 1) top = std::max(top, 1 - top);
  return static_cast<std::uint16_t>(std::lround(std::clamp(top, 0.0, 1.0) * full_confidence));
}

std::vector<std::uint16_t> confidences_of(const Task& task, const Outcomes& outcomes) {
  if (outcomes.outputs.empty() || !outcomes.finite || !task.is_classification())
    return outcomes.confidences;
  std::vector<std::uint16_t> all(outcomes.losses.size());
  for (std::size_t row = 0; row < all.size(); ++row)
    all[row] = confidence_of(task, outcomes.output(row));
  return all;
}

}  // namespace

Outcomes Outcomes::of(const Task& task, std::vector<float> outputs, std::vector<float> losses,
                      std::span<const float> targets) {
  Outcomes outcomes{.losses = std::move(losses), .outputs = std::move(outputs)};
  outcomes.finite = std::ranges::all_of(outcomes.outputs, [](float x) { return std::isfinite(x); });
  if (task.is_segmentation()) reduce_masks(task, targets, outcomes);
  if (!task.is_classification() && !task.is_multilabel) return outcomes;
  for (std::size_t row = 0; row < outcomes.losses.size(); ++row) {
    for (const float label : task.prediction(outcomes.output(row)))
      outcomes.classes.push_back(static_cast<std::uint16_t>(label));
  }
  return outcomes;
}

void Outcomes::append(const Outcomes& more) {
  extend(losses, more.losses);
  extend(classes, more.classes);
  extend(outputs, more.outputs);
  extend(pixel_counts, more.pixel_counts);
  extend(confidences, more.confidences);
  if (confidences.size() != losses.size()) confidences.clear();
  finite = finite && more.finite;
}

void Outcomes::compact(const Task& task) {
  if (task.named_classes() <= 2 && !task.is_segmentation()) return;
  confidences = confidences_of(task, *this);
  outputs = std::vector<float>();
}

void Outcomes::compact_to_sample(const Task& task) {
  constexpr std::size_t sampled_outputs = 4096;
  const std::size_t rows = std::max<std::size_t>(1, sampled_outputs / task.outputs);
  if (!outputs.empty()) {
    const auto sample = std::span(outputs).first(std::min(outputs.size(), rows * task.outputs));
    first_outputs.assign(sample.begin(), sample.end());
  }
  compact(task);
}

std::vector<double> Outcomes::confidences_for(const Task& task) const {
  std::vector<double> all;
  for (const std::uint16_t step : confidences_of(task, *this))
    all.push_back(step / full_confidence);
  return all;
}

Outcomes Outcomes::select(std::span<const std::size_t> rows) const {
  Outcomes selected{.finite = finite};
  for (const std::size_t row : rows) {
    selected.losses.push_back(losses[row]);
    extend(selected.classes, part_of(classes, row, losses.size()));
    extend(selected.outputs, output(row));
    extend(selected.pixel_counts, part_of(pixel_counts, row, losses.size()));
    extend(selected.confidences, part_of(confidences, row, losses.size()));
  }
  return selected;
}

std::span<const float> Outcomes::output(std::size_t row) const {
  return part_of(outputs, row, losses.size());
}

std::vector<ClassCounts> Outcomes::overlaps(std::size_t row) const {
  const std::span<const std::uint32_t> counts = part_of(pixel_counts, row, losses.size());
  std::vector<ClassCounts> all;
  for (std::size_t i = 0; i < counts.size(); i += 3) {
    all.push_back({static_cast<double>(counts[i]), static_cast<double>(counts[i + 1]),
                   static_cast<double>(counts[i + 2])});
  }
  return all;
}

double Outcomes::error(const Task& task, std::size_t row, std::span<const float> target) const {
  if (task.is_regression()) return task.error(output(row), target);
  if (task.is_segmentation()) return mask_error(overlaps(row));
  const std::span<const std::uint16_t> predicted = part_of(classes, row, losses.size());
  double wrong = 0;
  for (std::size_t i = 0; i < predicted.size(); ++i)
    wrong += static_cast<float>(predicted[i]) == target[i] ? 0 : 1;
  return wrong;
}

}  // namespace deepassay
