#include "report/template.hpp"

#include <inja/inja.hpp>

namespace deepassay::report {

std::string render(std::string_view markup, const Json& data) {
  inja::Environment environment;
  environment.set_html_autoescape(true);
  return environment.render(markup, inja::json(data));
}

}  // namespace deepassay::report
