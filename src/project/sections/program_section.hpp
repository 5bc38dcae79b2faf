#pragma once

#include "project/program/program.hpp"
#include "project/sets/inputs.hpp"

// These functions read a project that has `program:` in the place of `model:`, and throw InputError
// if it is not valid.
namespace deepassay {

/// Reads the section, and writes what a script's survey found into the other sections of `file`.
std::shared_ptr<const Program> open_program(Setting& file, const Path& folder,
                                            const ProgramHost& host, Names& warnings);

/// Refuses the sections whose content is up to a script.
void require_script_sections(const Setting& file);

/// Checks `task:` against what a script's survey found, and writes what it leaves open.
void fill_in_task(Setting& file, const Json& found, const std::string& origin);

/// Adds a surveyed script's sets to `data:`, where only a test set may replace one. Returns the
/// names of those that were added.
Names add_recorded_sets(Setting& file, const Program& program);

/// Returns what the hook had to guess, as warnings.
Names notes_on_script(const Program& program);

/// Returns the layers that edits can reach, and the shapes of the inputs and the output. Without a
/// `task`, `file` gets one from the labels.
Graph outline_of(const Program& program, Setting& file, const RawSet& train,
                 InputPreparation& preparation);

/// Marks the inputs that the script's model reads as ids.
void mark_ids(const Program& program, std::vector<Input>& inputs);

/// Returns the section `data:` for the sets that a survey recorded, with their files in `folder`.
Json recorded_data(const Json& description, const Path& folder);

}  // namespace deepassay
