// Each page of the reference comes from a Markdown file beside the code that it describes. A line
// `{{TITLE}}` there stands for a generated table, and a final `*` in the title for any ending.
#pragma once

#include <string>
#include <vector>

namespace deepassay::app {

struct ReferencePage {
  std::string name;
  std::string markdown;
};

/// Returns the index and then all other pages, by their names.
std::vector<ReferencePage> reference_pages();

}  // namespace deepassay::app
