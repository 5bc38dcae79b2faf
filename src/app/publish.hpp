// Saves and prints results, and reads saved ones.
#pragma once

#include "methods/context.hpp"

namespace deepassay::app {

/// Writes the result's JSON into the output folder, if its kind is saved. Throws RunError if a file
/// that it was computed from has changed since.
void save_result(const Result& result, const Path& folder);

/// Writes its page, if it has one, its other files and any `tables`. Returns the page's path.
std::optional<Path> write_report(const Result& result, const Path& folder, OutputFiles tables = {});

/// Writes it to standard output: as JSON with --json, and else as text that names the `page`.
void print_result(const Arguments& arguments, const Result& result,
                  const std::optional<Path>& page = {});

/// Saves the result, writes its report and prints it.
void publish(const Context& context, const Result& result);

/// One CSV file for each list of records in a result's JSON, as "tables/KIND.NAME.csv".
OutputFiles table_files(std::string_view kind, const Json& json);

/// Reads any saved result, or a baseline, as far as its format version. Throws InputError.
Json read_result_file(const Path& path);

/// Calls `read`, which makes sense of the JSON of `path`, and says of its errors that the file is
/// damaged.
void reading_result(const Path& path, const std::function<void()>& read);

}  // namespace deepassay::app
