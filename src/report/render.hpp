#pragma once

#include <string>

#include "report/document.hpp"

namespace deepassay::report {

/// Control characters are replaced, so that a terminal shows users' text and does not obey it.
std::string render_terminal(const Document& document);

/// Returns a self-contained page. `version` is that of the deepassay which computed the result.
std::string render_html(const Document& document, std::string_view version);

/// Keeps a user's name from becoming a link, a mention, a tag or a column.
std::string escape_markdown(std::string_view text);

/// Returns nothing for a table without rows.
std::string markdown_table(const Table& table);

/// The Markdown has the same content as the terminal output.
std::string render_markdown(const Document& document);

}  // namespace deepassay::report
