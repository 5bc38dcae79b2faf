#pragma once

#include "methods/metamorphic/check.hpp"

// Several checks share these preconditions and trials.
namespace deepassay::metamorphic {

/// Asks the trainer whether it can meet these needs.
Obstacle unless_met(const CheckContext& context, const Needs& needs);
Obstacle unless_trained(const CheckContext& context);
/// Requires that the subject is trained, in steps that can be followed.
Obstacle unless_steps(const CheckContext& context);
/// Requires that the subject's inputs can be changed before the program reads them.
Obstacle unless_inputs_change(const CheckContext& context);
/// Requires only that the test data can be changed before the program reads them.
Obstacle unless_test_changes(const CheckContext& context);

/// Throws Undecided if two runs of the same brief trial differ.
void require_determinism(const CheckContext& context);
std::vector<Trial> determinism_trials(const CheckContext& context);

/// Returns the brief trial that others are compared with.
Trial brief_baseline(const CheckContext& context);

/// Returns the unchanged trial, and one with other test labels.
std::vector<Trial> test_label_trials(const CheckContext& context, TrialLength length);
/// Whether the labels that a script evaluates with change in those brief trials.
bool follows_test_labels(const CheckContext& context);

/// Runs a trial that measures penalties and gradients. Throws Undecided if they cannot be measured.
const Inspection& inspection(const CheckContext& context, TrialLength length = TrialLength::brief);
std::vector<Trial> inspection_trials(const CheckContext& context);

/// Whether the program prepared one set alike in two trials, as far as this moment tells. It is
/// empty if a trial did not measure that set.
std::optional<bool> are_prepared_alike(const Observation& one, const Observation& other,
                                       const std::string& set, double InputMoments::* moment);

}  // namespace deepassay::metamorphic
