#include "methods/mutation/weak_set.hpp"

#include <algorithm>
#include <cmath>

#include "stats/describe.hpp"

namespace deepassay::mutation {
namespace {

/// The probability of the predicted class.
double confidence(std::span<const float> output, const Subject& subject) {
  const bool logits = subject.recipe.loss.from_logits || subject.task.threshold == 0;
  const double top = std::ranges::max(output);
  if (output.size() == 1)
    return logits ? 1 / (1 + std::exp(-std::abs(top))) : std::max(top, 1 - top);
  if (!logits) return top;
  double sum = 0;
  for (const float logit : output) sum += std::exp(logit - top);
  return 1 / sum;
}

double error_spread(std::size_t row, const Subject& subject, std::span<const Outcomes> originals) {
  const Task& task = subject.task;
  const std::size_t width = task.target_width();
  std::vector<double> errors;
  for (const Outcomes& original : originals) {
    double& error = errors.emplace_back(0);
    if (!task.is_regression()) {
      error = original.error(task, row,
                             std::span(subject.test()->targets()).subspan(row * width, width));
      continue;
    }
    for (std::size_t i = row * width; i < (row + 1) * width; ++i) {
      error += std::abs(original.outputs[i] - subject.test()->targets()[i]);
    }
  }
  return stats::population_deviation(errors);
}

std::vector<double> weakness_of(const Subject& subject, std::span<const Outcomes> originals) {
  const bool classifies = subject.task.is_classification();
  const bool is_compact = classifies && originals[0].outputs.empty();
  std::vector<double> weakness =
      is_compact ? originals[0].confidences_for(subject.task) : std::vector<double>();
  weakness.resize(subject.test()->rows());
  for (std::size_t row = 0; row < weakness.size(); ++row) {
    if (is_compact) {
      // The stored confidences have coarse steps, so the loss orders the inputs within one step.
      weakness[row] -= 1e-9 * std::min(originals[0].losses[row], 10.0F);
    } else {
      weakness[row] = classifies ? confidence(originals[0].output(row), subject)
                                 : error_spread(row, subject, originals);
    }
  }
  return weakness;
}

}  // namespace

WeakRows derive_weak_rows(const Subject& subject, std::span<const Outcomes> originals_on_test,
                          const WeakSetRequest& request) {
  const bool classifies = subject.task.is_classification();
  const std::vector<double> weakness = weakness_of(subject, originals_on_test);
  WeakRows weak{index_range(0, weakness.size())};
  if (request.confidence) {
    const auto least = static_cast<float>(*request.confidence);
    std::erase_if(weak.rows,
                  [&](std::size_t row) { return static_cast<float>(weakness[row]) < least; });
    weak.description =
        fmt::format("the test inputs on which one original's confidence is at least {}", least);
    return weak;
  }
  std::ranges::stable_sort(weak.rows, std::greater<>(),
                           [&](std::size_t row) { return weakness[row]; });
  weak.rows.resize(static_cast<std::size_t>(
      std::round(request.fraction * static_cast<double>(weakness.size()))));
  std::ranges::sort(weak.rows);
  weak.description = fmt::format("the {:.4g}% of the test set {}", 100 * request.fraction,
                                 classifies ? "that one original is most confident on"
                                            : "on which the originals' errors vary most");
  return weak;
}

}  // namespace deepassay::mutation
