#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "data/sources/raw_set.hpp"
#include "data/task.hpp"
#include "model/graph.hpp"

// These functions settle the tasks whose targets have a structure: several labels, a mask, or the
// steps of a forecast. They throw InputError on a conflict.
namespace deepassay {

/// Returns the name under `task:`, which may stand in a map with its options, or nothing.
std::string task_name(const Setting& file);

/// Returns whether each row has several labels of 0 and 1, and is not just a one-hot class.
bool has_several_labels(const Array& labels);

/// Returns the task that `task:` names, or else that the shapes of the output and the labels show.
/// Returns nothing for a classification and for a regression.
std::optional<Task> infer_structured_task(const Setting& file, const Graph& graph,
                                          const RawSet& train);

/// Returns how many classes the masks of a command have, whose model cannot be seen.
std::size_t count_mask_classes(const Setting& file, const RawSet& train);

/// Returns the value of `task:` for what a script's survey found. `asked` is the project's own
/// name for the task, if it has one.
Json surveyed_task(const Json& description, const std::string& asked = "");

/// Returns the checked targets of a multi-label task or a segmentation.
std::vector<float> read_structured_targets(const RawSet& set, const Task& task);

}  // namespace deepassay
