#pragma once

#include "methods/metamorphic/check.hpp"

// What several checks need of a subject.
namespace deepassay::metamorphic {

Obstacle unless_trained(const Study& study);
/// Our engine, Keras or PyTorch trains it.
Obstacle unless_steps(const Study& study);
/// Its inputs can be changed before the program reads them.
Obstacle unless_inputs_change(const Study& study);
/// The same for the test data alone.
Obstacle unless_test_changes(const Study& study);

/// Throws Undecided if two runs of the same brief trial differ.
void require_determinism(const Study& study);
std::vector<Trial> determinism_trials(const Study& study);

/// The brief trial that others are compared with.
Trial brief_baseline(const Study& study);

/// The unchanged trial, and one with other test labels.
std::vector<Trial> test_label_trials(const Study& study, Length length);
/// Whether the labels that a script evaluates with change in those brief trials.
bool follows_test_labels(const Study& study);

/// `parameters` and the rest, from a trial that inspects. Throws Undecided.
const Json& inspection(const Study& study, Length length = Length::brief);
std::vector<Trial> inspection_trials(const Study& study);

std::vector<Trial> trained_model_trials(const Study& study);

/// Whether the program prepared two trials' data alike, by this one of their `moments`.
bool are_prepared_alike(const Observation& one, const Observation& other, const char* moment);

}  // namespace deepassay::metamorphic
