// Results for the tools of continuous integration. The first two are of a `run`.
#pragma once

#include <map>

#include "core/json.hpp"

namespace deepassay::report {

/// Gates, steps, checks and mutants as test cases. A survivor is skipped, since gates decide.
std::string junit_xml(const Json& run);

std::string markdown_summary(const Json& run);

/// Every list of records in a result, at any depth, by a name such as "targets.failures".
std::map<std::string, std::string> csv_tables(const Json& result);

}  // namespace deepassay::report
