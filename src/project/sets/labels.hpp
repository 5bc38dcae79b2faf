#pragma once

#include <set>
#include <vector>

#include "data/sources/raw_set.hpp"
#include "data/task.hpp"

// These functions map labels to classes, and throw InputError for labels that do not fit.
namespace deepassay {

/// Returns the different labels, if each row has one whole number; otherwise none.
std::set<float> whole_labels(const Array& labels);

/// Returns how many classes such labels mean where no model tells: two for -1 and 1, ten for 1 to
/// 10, and otherwise one for each number from 0 to the largest.
std::size_t count_classes(const std::set<float>& labels);

/// Throws if the rows have several labels of -1 and 1, which would pass for a regression's targets.
void refuse_multi_label(const RawSet& set);

/// Returns whether the names are all numbers, but not in the order of numbers, as in "1", "10",
/// "2".
bool are_numbers_out_of_order(const Names& names);

/// Where the training labels are numbers, another set's folders "0", "1", ... mean those numbers.
void read_names_as_numbers(std::vector<RawSet>& sets);

/// Applies the key `classes`: the classes' names in the order of the model's outputs.
void name_classes(const Setting& classes, std::vector<RawSet>& sets);

/// Without the key `classes`, gives the other sets' named classes the training set's numbers.
void follow_training_classes(std::vector<RawSet>& sets);

/// Throws if a test set that stands in for the training set has fewer words than there are classes.
void require_all_words(const RawSet& train, const Task& task);

/// Gives labels that are not indices, such as -1 and 1, to the task's classes in rising order, if
/// there is one way to do so.
void number_classes(std::vector<RawSet>& sets, Task& task);

}  // namespace deepassay
