#include "report/template.hpp"

#include <inja/inja.hpp>

#include "core/text.hpp"

namespace deepassay::report {

std::string render(std::string_view markup, const Json& data,
                   const std::map<std::string, std::string_view>& parts) {
  inja::Environment environment;
  environment.set_html_autoescape(true);
  environment.set_search_included_templates_in_files(false);
  for (const auto& [name, part] : parts)
    environment.include_template(name, environment.parse(part));
  return environment.render(markup, inja::json(data));
}

std::string legible(const std::string& text) { return Json::parse(to_text(Json(printable(text)))); }

}  // namespace deepassay::report
