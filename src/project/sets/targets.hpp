#pragma once

#include <vector>

#include "data/metrics.hpp"
#include "model/graph.hpp"
#include "model/recipe.hpp"
#include "project/sections/data_section.hpp"

// These functions settle a project's task, targets and metric, and throw InputError on a conflict.
namespace deepassay {

/// Takes the task from the `task:` key, or else from the metric, the last activation, the loss and
/// the labels. `loss` has no name if the project gives none.
Task infer_task(const Setting& file, const Graph& graph, const Loss& loss, const RawSet& train);

/// Returns the last activation of the output, also behind layers such as flatten and average, which
/// turn probabilities into probabilities. It is "linear" if there is none.
std::string final_function(const Graph& graph);

/// Returns whether the project asks for a regression, by its `task` or by a regression-only metric.
bool asks_for_regression(const Setting& file);

Metric read_metric(const Setting& setting, const Task& task);

/// Settles the loss of a classifier with one output whose labels are not 0 and 1, since the engine
/// trains on class indices. `has_weights` says that a model file's own outputs must be read too.
void fit_loss_to_labels(const Graph& graph, const Task& task, const RawSet& train, bool has_weights,
                        Loss& loss);

/// Applies the section `preprocess_targets:`.
void preprocess_targets(const Setting& steps, RawSet& set);

/// Returns class indices, from integer or one-hot labels, or else the targets of the other tasks.
std::vector<float> read_targets(const RawSet& set, const Task& task);

/// Returns whether every row has a single 1 among zeros.
bool is_one_hot(const Array& labels);
bool all_whole_numbers(const Array& labels);

}  // namespace deepassay
