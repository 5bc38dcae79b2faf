#pragma once

#include "core/text.hpp"

namespace deepassay::localization {

/// Rewrites the flags of DeepFaultGr's tool, such as -MC and --suspicious_num, as ours. Throws
/// InputError.
Names translate_deepfault_flags(const Names& words);

}  // namespace deepassay::localization
