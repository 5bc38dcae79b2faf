#include "report/svg.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/json.hpp"
#include "core/text.hpp"

namespace deepassay::report {

std::string legible(std::string_view text) {
  std::string shown = printable(text);
  if (std::ranges::all_of(shown, [](unsigned char byte) { return byte < 0x80; })) return shown;
  return Json::parse(to_text(Json(shown)));
}

std::string escape_markup(std::string_view text) {
  constexpr std::string_view special = "&<>\"'";
  constexpr std::array<std::string_view, 5> entities{"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
  std::string escaped;
  for (const char letter : legible(text)) {
    const std::size_t index = special.find(letter);
    escaped += index == std::string_view::npos ? std::string_view(&letter, 1) : entities.at(index);
  }
  return escaped;
}

Svg::Attribute::Attribute(std::string_view attribute, std::string_view text)
    : markup(fmt::format(" {}=\"{}\"", attribute, escape_markup(text))) {}

Svg::Attribute::Attribute(std::string_view attribute, double number)
    : markup(fmt::format(" {}=\"{:g}\"", attribute, number)) {}

Svg& Svg::add(std::string_view element, Attributes attributes, std::string_view text) {
  Svg inner;
  inner.markup_ = escape_markup(text);
  return wrap(element, attributes, inner);
}

Svg& Svg::wrap(std::string_view element, Attributes attributes, const Svg& inner) {
  markup_.append("<").append(element);
  for (const Attribute& attribute : attributes) markup_ += attribute.markup;
  markup_ += inner.markup_.empty() ? "/>" : fmt::format(">{}</{}>", inner.markup_, element);
  return *this;
}

Svg& Svg::append(const Svg& other) {
  markup_ += other.markup_;
  return *this;
}

}  // namespace deepassay::report
