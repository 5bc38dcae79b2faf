#include "report/page.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "embedded/gallery.hpp"
#include "embedded/heat_table.hpp"
#include "embedded/page_head.hpp"
#include "embedded/page_script.hpp"
#include "embedded/plain_table.hpp"
#include "report/template.hpp"

namespace deepassay::report {

std::string render_page(std::string_view title, std::string_view body, Json data,
                        std::map<std::string, std::string_view> parts) {
  data["title"] = title;
  parts.insert({{"heat_table", embedded::heat_table},
                {"plain_table", embedded::plain_table},
                {"gallery", embedded::gallery}});
  std::string page = render(std::string(embedded::page_head).append(body), data, parts);
  // The head's policy allows this script alone, by its SHA-256.
  return page.insert(page.rfind("</body>"),
                     fmt::format("<script>{}</script>", embedded::page_script));
}

// Text is escaped, so each of these tags is the template's own.
std::string as_section(std::string_view page, std::string_view id) {
  const auto between = [&](std::string_view start, std::string_view end) {
    const std::size_t first = page.rfind(start) + start.size();
    return page.substr(first, page.rfind(end) - first);
  };
  const bool has_own_style = page.find("<style>") != page.rfind("<style>");
  std::string body = "<h1>" + std::string(between("<h1>", "<script>"));
  for (std::size_t at = body.find('<'); at != std::string::npos; at = body.find('<', at + 1)) {
    const std::size_t name = at + (body[at + 1] == '/' ? 2 : 1);
    if (body[name] == 'h' && body[name + 1] >= '1' && body[name + 1] <= '5') ++body[name + 1];
  }
  return fmt::format("<style>#{} {{{}}}</style>{}", id,
                     has_own_style ? between("<style>", "</style>") : "", body);
}

std::string heat_text(double heat) {
  return heat > 0 ? fmt::format("{:.2f}", std::min(heat, 1.0)) : "0";
}

Json HeatTable::json() const {
  Json table{
      {"caption", caption}, {"corner", corner}, {"columns", columns}, {"rows", Json::array()}};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    Json cells = Json::array();
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const HeatCell made = cell(row, column);
      cells.push_back({{"text", made.text}, {"heat", heat_text(made.heat)}});
    }
    table["rows"].push_back({{"name", rows[row]}, {"cells", std::move(cells)}});
  }
  return table;
}

}  // namespace deepassay::report
