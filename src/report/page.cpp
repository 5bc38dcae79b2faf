#include "report/page.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "embedded/gallery.hpp"
#include "embedded/heat_table.hpp"
#include "embedded/page_head.hpp"
#include "embedded/plain_table.hpp"
#include "report/template.hpp"

namespace deepassay::report {

std::string render_page(std::string_view title, std::string_view body, Json data,
                        std::map<std::string, std::string_view> parts) {
  data["title"] = title;
  parts.insert({{"heat_table", embedded::heat_table},
                {"plain_table", embedded::plain_table},
                {"gallery", embedded::gallery}});
  return render(std::string(embedded::page_head).append(body), data, parts);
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
