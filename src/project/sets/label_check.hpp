#pragma once

#include "project/project.hpp"

// A model file does not say what its outputs stand for. Where the labels leave that in doubt, the
// file's own score settles it.
namespace deepassay {

/// Returns whether models often have these classes in another order than the one that the data
/// suggest.
bool is_class_order_in_doubt(const Project& project);

/// Returns whether a single output without an activation was taken for a logit only because there
/// are two labels.
bool is_logit_in_doubt(const Project& project);

/// Throws InputError, with the key to set, if the file's weights clearly fit another reading.
void check_labels_against_file(const Project& project);

/// Works like make_project() without the label check, since `init` infers the labels itself.
Project make_unchecked_project(Setting file, const Path& folder, Purpose purpose,
                               ProgramHost host = {});

}  // namespace deepassay
