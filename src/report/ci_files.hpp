// Results for the tools of continuous integration. The first two are of a `run`.
#pragma once

#include <map>

#include "core/json.hpp"
#include "core/text.hpp"

namespace deepassay::report {

/// Gates, steps, checks and mutants as test cases. A survivor is skipped, since gates decide.
std::string junit_xml(const Json& run);

std::string markdown_summary(const Json& run);

/// Both keep users' text from becoming markup. A table is headed by its column names.
std::string markdown_text(const std::string& text);
std::string markdown_table(const std::vector<Names>& rows);

/// Every list of records in a result, at any depth, by a name such as "targets.failures".
std::map<std::string, std::string> csv_tables(const Json& result);

}  // namespace deepassay::report
