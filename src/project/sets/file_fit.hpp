#pragma once

#include <span>
#include <vector>

#include "data/view.hpp"
#include "project/subject.hpp"

// These functions score a model file's weights on one reading of the data, which is one choice of
// preprocessing and class order, so that readings can be compared.
namespace deepassay {

/// Returns what the file's weights give for each row of the view. For a classifier these are
/// logits, one for each class, since probabilities round to 0 and 1. For several labels and for
/// masks it is one number a row, Task::error().
std::vector<float> file_outputs(const Subject& subject, const DataView& view);

/// Returns the class with the largest logit, for each row.
std::vector<std::size_t> predicted_classes(std::span<const float> logits, std::size_t classes);

/// These are the costs of the rows, and lower is better.
using Costs = std::vector<double>;

/// Returns a cross-entropy that a reading cannot lower by merely making the classifier surer, as
/// larger inputs do.
Costs classification_costs(std::span<const float> logits, std::span<const float> targets);

/// Returns the costs of a classifier that knows only how common each class is.
Costs costs_of_guessing(std::span<const float> targets, std::size_t classes);

/// Returns whether the mean cost is lower by at least 5%, and by three standard errors of the
/// difference.
bool is_clearly_lower(const Costs& costs, const Costs& than);

/// Returns the other orders in which a model may have the task's named classes, from the commonest.
std::vector<Names> other_class_orders(const Task& task, std::span<const float> logits,
                                      std::span<const float> targets);

/// Returns the targets, if the task's classes were in this order.
std::vector<float> in_class_order(const Names& order, const Task& task,
                                  std::span<const float> targets);

/// Returns the logits of a single output, if it were not a logit but an estimate of the label
/// itself. See RawSet::class_labels.
std::vector<float> as_estimates(std::vector<float> logits, std::span<const float> class_labels);

}  // namespace deepassay
