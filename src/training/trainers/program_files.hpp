#pragma once

#include "core/files.hpp"
#include "core/json.hpp"
#include "data/task.hpp"
#include "data/view.hpp"

// The arrays that we and a program hand to each other.
namespace deepassay {

/// Writes STEM.x0.npy and so on, or .csv, unless they exist, and returns their paths. Throws
/// RunError if they cannot be written.
Json write_inputs(const DataView& data, const Path& stem, bool as_csv);

/// Writes STEM.y.npy likewise, with class indices or a row of targets for each sample.
std::string write_targets(const DataView& data, const Task& task, const Path& stem, bool as_csv);

/// Tells a script, which has the inputs itself, which rows to train on, with which targets and
/// noise.
Json write_selection(const DataView& data, const Task& task, const Path& folder);

/// Reads an npy file, or lines of numbers between commas or blanks, as a matrix. Throws InputError
/// if it is empty, has rows of different lengths or holds anything but numbers.
Array read_rows(const Path& path);

}  // namespace deepassay
