// The results of `strengthen`, `reduce` and `repair`.
#pragma once

#include "core/json.hpp"
#include "core/text.hpp"

namespace deepassay::report {

/// What one says, in the words that the terminal and the page share.
struct Improvement {
  std::string title;
  std::string headline;
  /// Each is headed by its column names. The last may be long.
  std::vector<std::vector<Names>> tables;
  Names notes;
  /// What each file is, and its path.
  std::vector<Names> files;

  static Improvement of(const Json& result);
};

/// For a result whose `keep_split_as` is not null: how to use the saved set without a leak.
std::string keep_split_sentence(const Json& result);

std::string improvement_text(const Json& result);
std::string improvement_html(const Json& result);

}  // namespace deepassay::report
