#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/bytes.hpp"

namespace deepassay {

// The HDF5 library trusts the sizes and pointers in a file, so every call of it runs in a child.
//
// Invariants. The child is forked without exec, so it reads the parent's mapped file without a
// copy, and has only the calling thread: a task must not take a lock that another thread may hold.
// Only bytes come back, through a pipe that the parent drains before it waits. The exit status says
// whether they are the result or an InputError's message; any other ending means a damaged file.
// The child leaves by _exit(), so that it flushes and deletes nothing of the parent's. The parent
// checks every offset and size that it gets against the file again. This contains crashes and
// runaway loops, but it is no sandbox.

/// Runs `task` in a child process, with processor time and memory in proportion to the `bytes` that
/// it handles. Gives nothing if it crashes or overruns them, and passes on an InputError.
std::optional<Bytes> run_isolated(const std::function<std::string()>& task, std::size_t bytes);

}  // namespace deepassay
