#pragma once

#include "core/files.hpp"
#include "project/subject.hpp"

namespace deepassay {

/// Repeats what the script's first steps do not show: its augmentation, with the crops and flips
/// that it drew, and its ReduceLROnPlateau, with the values that it was given. Returns a sentence
/// for each that differs.
Names replay_disagreements(const Subject& subject, const Json& capture, const Path& survey);

}  // namespace deepassay
