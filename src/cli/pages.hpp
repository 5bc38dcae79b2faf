#pragma once

#include "cli/session.hpp"

// The kinds of result that have a page.
namespace deepassay::cli {

std::string result_text(const Json& result);

/// Throws RunError if a file that it was computed from has changed since.
void save_result(const Path& file, const Json& result);

/// Writes the result and its page into the output folder, and prints it.
void publish(const CommonFlags& common, const Json& result);

/// Any saved result. Throws InputError.
Json read_result_file(const Path& path);

}  // namespace deepassay::cli
