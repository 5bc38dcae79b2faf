#pragma once

#include <string>

namespace deepassay::report {

/// The registries as Markdown tables: docs/reference.md.
std::string reference_markdown();

}  // namespace deepassay::report
