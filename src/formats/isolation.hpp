#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/bytes.hpp"

namespace deepassay {

/// Runs `task` in a child process, with processor time and memory in proportion to the `bytes` that
/// it handles. Gives nothing if it crashes or overruns them, and passes on an InputError.
std::optional<Bytes> run_isolated(const std::function<std::string()>& task, std::size_t bytes);

}  // namespace deepassay
