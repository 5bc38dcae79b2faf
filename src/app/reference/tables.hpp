#pragma once

#include <string>
#include <vector>

namespace deepassay::app {

struct ReferenceTable {
  /// A page asks for the table by this title.
  std::string title;
  /// This starts with an empty line and a heading.
  std::string markdown;
};

/// Returns the tables that the declarations of commands, keys, names and results give.
std::vector<ReferenceTable> reference_tables();

}  // namespace deepassay::app
