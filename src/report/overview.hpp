// The result of `run`: all methods together.
#pragma once

#include "core/json.hpp"
#include "core/text.hpp"

namespace deepassay::report {

/// From its `gates` and `results`, the gravest first: `level`, `kind`, `title`, `details`, `next`.
Json ranked_findings(const Json& run);

std::string overview_headline(const Json& run);

// These are headed by the column names.
std::vector<Names> step_table(const Json& run);
std::vector<Names> gate_table(const Json& gates);

std::string overview_text(const Json& run);
std::string overview_html(const Json& run);

}  // namespace deepassay::report
