#pragma once

#include "project/program/workspace.hpp"

// A command may read files whose names it computes, which only a run of it shows. The store records
// what such a file held when it was first read, and the key changes once it holds something else.
namespace deepassay {

/// Adds the user's files that a job opened, from the log of a WritePolicy.
void record_reads(const Program& program, const Workspace& workspace, const Path& log);

/// Changes the program's digest if a recorded file has changed.
void apply_read_record(Program& program);

}  // namespace deepassay
