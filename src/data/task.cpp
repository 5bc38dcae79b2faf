#include "data/task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/masks.hpp"

namespace deepassay {
namespace {

/// Probabilities are clipped to this, as in Keras, so that their logarithms are finite.
constexpr double least_probability = 1e-7;

/// Returns the logit of a score that says yes or no, positive if it agrees with `target`.
double agreeing_logit(const Task& task, double score, float target) {
  if (task.threshold != 0) {
    const double probability = std::clamp(score, least_probability, 1 - least_probability);
    score = std::log(probability / (1 - probability));
  }
  return target == 1 ? score : -score;
}

double crossentropy_of(const Task& task, std::span<const float> scores, float label) {
  if (scores.size() == 1) {
    const double logit = agreeing_logit(task, scores[0], label);
    return std::max(-logit, 0.0) + std::log1p(std::exp(-std::abs(logit)));
  }
  const double own = scores[static_cast<std::size_t>(label)];
  if (task.threshold != 0) return -std::log(std::max(own, least_probability));
  const double top = std::ranges::max(scores);
  double sum = 0;
  for (const float score : scores) sum += std::exp(score - top);
  return top + std::log(sum) - own;
}

/// Calls `visit` with the index and the scores of each pixel.
template <class Visitor>
void for_each_pixel(const Task& task, std::span<const float> output, const Visitor& visit) {
  const std::size_t pixels = task.masks.pixels();
  std::vector<float> scores(task.channels());
  const std::size_t pixel_step = task.score_index(1, 0);
  const std::size_t channel_step = task.score_index(0, 1);
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    for (std::size_t channel = 0; channel < scores.size(); ++channel)
      scores[channel] = output[(pixel * pixel_step) + (channel * channel_step)];
    visit(pixel, std::span<const float>(scores));
  }
}

std::string describe_mask(const Task& task, std::span<const float> mask) {
  const std::vector<std::size_t> areas = class_areas(task.masks, mask);
  Names parts;
  for (std::size_t label = 0; label < areas.size(); ++label) {
    if (areas[label] == 0) continue;
    parts.push_back(fmt::format(
        "{:.0f}% {}{}", 100 * static_cast<double>(areas[label]) / static_cast<double>(mask.size()),
        task.class_names.empty() ? "class " : "", task.class_name(label)));
  }
  return parts.empty() ? "all ignored" : join_words(parts, ", ");
}

}  // namespace

TaskKind Task::kind() const {
  if (is_classification()) return TaskKind::classification;
  if (is_multilabel) return TaskKind::multilabel;
  if (is_segmentation()) return TaskKind::segmentation;
  return is_forecast() ? TaskKind::forecast : TaskKind::regression;
}

std::string Task::noun() const {
  if (is_multilabel) return "multi-label classification";
  return enum_names(kind()).at(static_cast<std::size_t>(kind()));
}

std::string Task::summary() const {
  if (is_multilabel) return fmt::format("{} with {}", noun(), count_of(outputs, "label"));
  if (!is_regression()) return fmt::format("{} into {} classes", noun(), named_classes());
  if (!is_forecast()) return noun();
  return fmt::format("forecast of {}{}", count_of(steps, "step"),
                     outputs > steps ? fmt::format(" of {} series", outputs / steps) : "");
}

std::size_t Task::target_width() const {
  if (is_classification()) return 1;
  return is_segmentation() ? masks.pixels() : outputs;
}

std::size_t Task::named_classes() const {
  return is_multilabel ? outputs : std::max(classes, masks.classes);
}

std::size_t Task::score_index(std::size_t pixel, std::size_t channel) const {
  return masks.channels_first ? (channel * masks.pixels()) + pixel : (pixel * channels()) + channel;
}

std::string Task::class_name(std::size_t index) const {
  return index < class_names.size() ? class_names[index] : std::to_string(index);
}

std::size_t Task::predicted_class(std::span<const float> output) const {
  if (output.size() == 1) return output[0] > threshold ? 1 : 0;
  return static_cast<std::size_t>(std::ranges::max_element(output) - output.begin());
}

std::vector<float> Task::prediction(std::span<const float> output) const {
  if (is_classification()) return {static_cast<float>(predicted_class(output))};
  if (is_regression()) return {output.begin(), output.end()};
  std::vector<float> predicted(target_width());
  if (is_multilabel) {
    std::ranges::transform(output, predicted.begin(),
                           [&](float score) { return score > threshold ? 1.0F : 0.0F; });
  } else {
    for_each_pixel(*this, output, [&](std::size_t pixel, std::span<const float> scores) {
      predicted[pixel] = static_cast<float>(predicted_class(scores));
    });
  }
  return predicted;
}

std::string Task::describe(std::span<const float> target) const {
  if (is_classification()) return class_name(static_cast<std::size_t>(target[0]));
  if (is_segmentation()) return describe_mask(*this, target);
  Names parts;
  for (std::size_t i = 0; i < target.size(); ++i) {
    if (!is_multilabel) parts.push_back(fmt::format("{:.4g}", target[i]));
    if (is_multilabel && target[i] == 1) parts.push_back(class_name(i));
  }
  return parts.empty() ? "no label" : join_words(parts, ", ");
}

double Task::error(std::span<const float> output, std::span<const float> target) const {
  const std::vector<float> predicted = prediction(output);
  if (is_segmentation()) return mask_error(overlaps_of(masks, predicted, target));
  double total = 0;
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    const double difference = std::abs(static_cast<double>(predicted[i]) - target[i]);
    if (std::isnan(difference)) return difference;
    total = is_regression() ? std::max(total, difference) : total + std::min(difference, 1.0);
  }
  return total;
}

std::string Task::failure(double error_threshold) const {
  if (is_classification()) return "the predicted class is wrong";
  if (is_multilabel) return "a label is wrong";
  if (is_segmentation())
    return fmt::format("the mean IoU of its mask is below {:.3g}", 1 - error_threshold);
  return fmt::format("{} errs by more than {:.3g}", is_forecast() ? "a step" : "an output",
                     error_threshold);
}

double Task::label_margin(std::span<const float> output, std::span<const float> target) const {
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < output.size(); ++i)
    least = std::min(least, agreeing_logit(*this, output[i], target[i]));
  return least;
}

double Task::usual_loss(std::span<const float> output, std::span<const float> target) const {
  if (is_classification()) return crossentropy_of(*this, output, target[0]);
  double sum = 0;
  if (is_segmentation()) {
    double counted = 0;
    for_each_pixel(*this, output, [&](std::size_t pixel, std::span<const float> scores) {
      if (masks.ignores(target[pixel])) return;
      sum += crossentropy_of(*this, scores, target[pixel]);
      ++counted;
    });
    return sum / std::max(counted, 1.0);
  }
  for (std::size_t i = 0; i < output.size(); ++i) {
    sum += is_multilabel ? crossentropy_of(*this, output.subspan(i, 1), target[i])
                         : std::pow(output[i] - target[i], 2);
  }
  return sum / static_cast<double>(output.size());
}

}  // namespace deepassay
