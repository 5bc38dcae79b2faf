// Saves and prints results, and reads saved ones.
#pragma once

#include "methods/context.hpp"

namespace deepassay::app {

/// Writes the result's JSON into the output folder, if its kind is saved. Throws RunError if a file
/// that it was computed from has changed since.
void save_result(const Result& result, const Path& folder);

/// Writes the result's page, if any, its other files and any `tables`. Returns the page's path.
std::optional<Path> write_report(const Result& result, const Path& folder, OutputFiles tables = {});

/// Prints the result as JSON with --json, and otherwise as text that names the `page`.
void print_result(const Arguments& arguments, const Result& result,
                  const std::optional<Path>& page = {});

/// Saves the result, writes its report and prints it.
void publish(const Context& context, const Result& result);

/// Returns one CSV file, "tables/KIND.NAME.csv", for each list of records in a result's JSON.
OutputFiles table_files(std::string_view kind, const Json& json);

/// Reads any saved result or baseline, and checks it only as far as its format version. Throws
/// InputError if the file is unreadable or that check fails.
Json read_result_file(const Path& path);

/// Calls `read`, which interprets the JSON of `path`, and reports its errors as damage to the file.
void reading_result(const Path& path, const std::function<void()>& read);

}  // namespace deepassay::app
