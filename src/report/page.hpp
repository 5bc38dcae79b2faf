#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/json.hpp"
#include "core/text.hpp"

// What the HTML pages share.
namespace deepassay::report {

/// Renders a template that goes on from the shared styles, and may include the other templates
/// heat_table, plain_table and gallery, and any of `parts`.
std::string render_page(std::string_view title, std::string_view body, Json data,
                        std::map<std::string, std::string_view> parts = {});

/// A rendered page as part of another: from its headline on, with its headings one level lower, and
/// its own styles only within the element of this id.
std::string as_section(std::string_view page, std::string_view id);

struct HeatCell {
  std::string text;
  /// From 0 to 1.
  double heat = 0;
};

struct HeatTable {
  std::string caption;
  std::string corner;
  Names rows;
  Names columns;
  std::function<HeatCell(std::size_t row, std::size_t column)> cell;

  Json json() const;
};

/// As a CSS opacity.
std::string heat_text(double heat);

}  // namespace deepassay::report
