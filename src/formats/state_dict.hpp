#pragma once

#include <map>
#include <string>

#include "core/array.hpp"

namespace deepassay {

/// Returns a file as torch.save writes it, for torch.load with weights_only. Arrays are f32 or i64.
std::string to_state_dict(const std::map<std::string, Array>& arrays);

}  // namespace deepassay
