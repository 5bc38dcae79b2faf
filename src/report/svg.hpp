#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace deepassay::report {

/// Replaces control characters, and bytes that are not UTF-8.
std::string legible(std::string_view text);

/// Makes text legible and escapes it for HTML or XML, inside an element or a quoted attribute.
std::string escape_markup(std::string_view text);

/// Builds a drawing. All text and all attribute values are escaped, so users' names stay text.
class Svg {
 public:
  struct Attribute {
    Attribute(std::string_view attribute, std::string_view text);
    Attribute(std::string_view attribute, double number);

    std::string markup;
  };
  using Attributes = std::initializer_list<Attribute>;

  /// Adds an element such as a rect, or with `text` one such as a text or a title.
  Svg& add(std::string_view element, Attributes attributes, std::string_view text = {});
  /// Adds an element around another drawing, such as a g or the outer svg.
  Svg& wrap(std::string_view element, Attributes attributes, const Svg& inner);
  Svg& append(const Svg& other);

  const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
};

}  // namespace deepassay::report
