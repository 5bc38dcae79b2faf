#include "app/reference/pages.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "app/reference/tables.hpp"
#include "core/text.hpp"
#include "embedded/page_templates.hpp"

namespace deepassay::app {
namespace {

bool has_title(const ReferenceTable& table, std::string_view wanted) {
  if (!wanted.ends_with('*')) return table.title == wanted;
  return table.title.starts_with(wanted.substr(0, wanted.size() - 1));
}

/// Moves the tables that a template asks for into its text, and notes the commands among them.
std::string fill_in(std::string_view text, std::vector<ReferenceTable>& tables, Names& commands) {
  std::istringstream lines{std::string(text)};
  std::string page;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("{{") || !line.ends_with("}}")) {
      page += line + '\n';
      continue;
    }
    const std::string wanted = line.substr(2, line.size() - 4);
    const auto is_wanted = [&](const ReferenceTable& table) { return has_title(table, wanted); };
    for (const ReferenceTable& table : tables) {
      if (!is_wanted(table)) continue;
      page += table.markdown.substr(page.ends_with("\n\n") ? 1 : 0);
      if (table.title.starts_with("deepassay "))
        commands.push_back(fmt::format("`{}`", table.title.substr(table.title.find(' ') + 1)));
    }
    if (std::erase_if(tables, is_wanted) == 0)
      throw std::logic_error("the reference has no table left for " + line);
  }
  return page;
}

}  // namespace

std::vector<ReferencePage> reference_pages() {
  std::vector<ReferencePage> pages;
  pages.reserve(embedded::page_templates.size());
  for (const auto& [path, text] : embedded::page_templates)
    pages.push_back({std::filesystem::path(path).stem(), std::string(text)});
  std::ranges::sort(pages, {}, [](const ReferencePage& page) {
    return std::pair(page.name != "index", page.name);
  });
  std::vector<ReferenceTable> tables = reference_tables();
  std::string index = "\n| Page | Subject | Commands |\n|---|---|---|\n";
  for (auto& [name, markdown] : std::span(pages).subspan(1)) {
    Names commands;
    markdown = fill_in(markdown, tables, commands);
    index += fmt::format("| [{0}]({0}.md) | {1} | {2} |\n", name,
                         markdown.substr(2, markdown.find('\n') - 2), fmt::join(commands, ", "));
  }
  if (!tables.empty()) throw std::logic_error("no page of the reference has " + tables[0].title);
  pages[0].markdown += index;
  return pages;
}

}  // namespace deepassay::app
