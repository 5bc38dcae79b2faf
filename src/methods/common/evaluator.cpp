#include "methods/common/evaluator.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "data/sample_space.hpp"
#include "data/view.hpp"
#include "stats/describe.hpp"

namespace deepassay {

double failure_threshold(std::optional<double> given, std::vector<double> errors) {
  return given ? *given : stats::quantile(std::move(errors), 0.9);
}

std::string describe_failure(const Task& task, std::span<const float> target,
                             std::span<const float> prediction, double error) {
  if (task.is_segmentation()) return fmt::format("mean IoU {:.2f}", 1 - error);
  // A comma would not stand out between two lists.
  return fmt::format("{}{} predicted {}", task.describe(target), target.size() > 1 ? ";" : ",",
                     task.describe(prediction));
}

Evaluator::Evaluator(const Subject& subject, std::shared_ptr<const Model> model, Options options)
    : subject_(subject), set_(options.set), workers_(options.workers), model_(std::move(model)) {
  if (!task().has_error_threshold()) return;
  threshold_ = options.threshold ? *options.threshold : usual_threshold();
}

std::size_t Evaluator::label(std::size_t row) const {
  return task().is_classification() ? static_cast<std::size_t>(data().targets()[row]) : 0;
}

std::span<const float> Evaluator::target(std::size_t row) const {
  return std::span(data().targets()).subspan(row * task().target_width(), task().target_width());
}

engine::Batch Evaluator::batch(std::span<const std::size_t> rows) const {
  engine::Batch arrays;
  for (const Input& input : data().inputs())
    arrays.push_back(preprocess_samples(input, stored_samples(input, rows)));
  return arrays;
}

std::vector<std::span<const std::size_t>> Evaluator::parts(
    std::span<const std::size_t> rows) const {
  std::size_t values = 0;
  for (const Input& input : data().inputs())
    values += std::max(input.sample_size(), input.values.size() / input.values.rows());
  // A part holds at most 8 MB of inputs, and is short enough to keep all workers busy.
  const std::size_t length = std::clamp<std::size_t>(2'000'000 / values, 1, 256);
  std::vector<std::span<const std::size_t>> all;
  for (std::size_t first = 0; first < rows.size(); first += length)
    all.push_back(rows.subspan(first, std::min(length, rows.size() - first)));
  return all;
}

std::span<const float> Evaluator::output(const engine::ProbeOutputs& answers,
                                         std::size_t index) const {
  return std::span(answers.outputs).subspan(index * task().outputs, task().outputs);
}

std::vector<float> Evaluator::prediction(const engine::ProbeOutputs& answers,
                                         std::size_t index) const {
  return task().prediction(output(answers, index));
}

std::vector<double> Evaluator::log_probabilities(const engine::ProbeOutputs& answers,
                                                 std::size_t index) const {
  const auto logits = std::span(answers.logits).subspan(index * task().classes, task().classes);
  const double largest = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - largest);
  const double shift = largest + std::log(sum);
  std::vector<double> logarithms(logits.begin(), logits.end());
  for (double& logarithm : logarithms) logarithm -= shift;
  return logarithms;
}

double Evaluator::largest_error(const engine::ProbeOutputs& answers, std::size_t index,
                                std::size_t row) const {
  return task().error(output(answers, index), target(row));
}

double Evaluator::lead(const engine::ProbeOutputs& answers, std::size_t index,
                       std::size_t row) const {
  if (threshold_)
    return 10 * (*threshold_ - largest_error(answers, index, row)) / std::max(*threshold_, 1e-12);
  if (task().is_multilabel) return task().label_margin(output(answers, index), target(row));
  std::vector<double> logits = log_probabilities(answers, index);
  const double own = std::exchange(logits[label(row)], -std::numeric_limits<double>::infinity());
  return own - std::ranges::max(logits);
}

std::vector<Judgement> Evaluator::judge(const engine::ProbeOutputs& answers,
                                        std::span<const std::size_t> rows) const {
  std::vector<Judgement> judgements(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::span<const float> outputs = output(answers, i);
    if (!std::ranges::all_of(outputs, [](float value) { return std::isfinite(value); })) {
      throw RunError(
          "the model's output for row {} of the set {} is not finite; check its weights and the "
          "steps under 'preprocess'",
          rows[i], quote(subject_.sets[set_].name));
    }
    Judgement& judgement = judgements[i];
    if (task().is_classification()) {
      judgement.predicted = task().predicted_class(outputs);
      judgement.fails = judgement.predicted != label(rows[i]);
      judgement.error = judgement.fails ? 1 : 0;
      judgement.loss = -log_probabilities(answers, i)[label(rows[i])];
      continue;
    }
    judgement.error = largest_error(answers, i, rows[i]);
    judgement.fails = judgement.error > threshold_.value_or(0);
    judgement.loss = task().usual_loss(outputs, target(rows[i]));
  }
  return judgements;
}

std::vector<Judgement> Evaluator::judge_rows(std::span<const std::size_t> rows,
                                             std::span<const std::size_t> silenced) const {
  const std::vector<std::span<const std::size_t>> all = parts(rows);
  std::vector<Judgement> judgements(rows.size());
  for_each_index(all.size(), workers_, [&](std::size_t part) {
    std::ranges::copy(judge(model_->answer_silenced(batch(all[part]), silenced), all[part]),
                      judgements.begin() + (all[part].data() - rows.data()));
  });
  return judgements;
}

double Evaluator::usual_threshold() const {
  const std::vector<std::size_t> rows = index_range(0, data().rows());
  const std::vector<std::span<const std::size_t>> all = parts(rows);
  std::vector<double> errors(rows.size());
  for_each_index(all.size(), workers_, [&](std::size_t part) {
    const engine::ProbeOutputs answers = model_->answer(batch(all[part]));
    for (std::size_t i = 0; i < all[part].size(); ++i)
      errors[all[part][i]] = largest_error(answers, i, all[part][i]);
  });
  return failure_threshold(std::nullopt, std::move(errors));
}

}  // namespace deepassay
