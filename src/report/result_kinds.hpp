#pragma once

#include <span>

#include "core/json.hpp"

namespace deepassay::report {

/// A kind of result that has a page.
struct ResultKind {
  /// Also the stem of its JSON file.
  std::string_view name;
  std::string_view page;
  std::string (*text)(const Json&);
  std::string (*html)(const Json&);
};

/// In the order of the report's sections.
std::span<const ResultKind> result_kinds();

/// Throws InputError.
const ResultKind& kind_of(const Json& result);

}  // namespace deepassay::report
