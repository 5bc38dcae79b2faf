// Reads what a model of any framework has predicted, and the labels that go with it.
#pragma once

#include "methods/assertions/criteria.hpp"

namespace deepassay::acceptance {

/// Reads an npy, npz or CSV file with a row for each of `rows` inputs. A table may have a header
/// and an index column, and may hold the names of classes. Throws InputError if it cannot be read,
/// has another number of rows, or names the classes in another order.
Array read_rows(const Path& file, const Task& task, std::size_t rows);

/// Throws InputError unless the labels are those of the criteria's test set.
std::vector<float> targets_from(const Array& labels, const assertions::Criteria& criteria);

struct Answers {
  /// These have the form of the healthy runs' outputs, such as logits or probabilities.
  std::vector<float> outputs;
  /// This is false if the model gave only its decisions.
  bool has_scores = true;
};

/// Throws InputError if the predictions have no shape that fits the task.
Answers answers_from(const Array& predictions, const assertions::Exam& exam);

/// Throws InputError if whole classes are taken for each other, as they are when a model numbers
/// them in another order.
void require_class_order(const assertions::Exam& exam, const Outcomes& outcomes);

}  // namespace deepassay::acceptance
