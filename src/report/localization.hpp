#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "core/text.hpp"

namespace deepassay::report {

std::string localization_text(const Json& result);
std::string localization_html(const Json& result);

std::string experiment_text(const Json& result);
std::string experiment_html(const Json& result);

/// What a localization result says, in the words that the terminal and the page share.
class Suspicions {
 public:
  explicit Suspicions(const Json& result) : result_(result) {}

  std::string headline() const;
  std::string summary() const;
  std::string dead_neurons() const;

  std::string class_name(const Json& index) const;
  /// "4 as 9", "class 4" or "all errors".
  std::string name(const Json& finding) const;
  std::string title(const Json& finding) const;
  /// On silencing, stability and synthesis, or why there are no suspects.
  Names notes(const Json& finding) const;
  /// Headed by the column names, as is the next.
  static std::vector<Names> suspect_table(const Json& finding, std::size_t most);
  std::vector<Names> finding_table(const std::vector<const Json*>& findings) const;

  /// Of `findings`: those of confusions, or those of classes.
  std::vector<const Json*> findings(bool confusions) const;

 private:
  std::string synthesis_note(const Json& finding) const;

  const Json& result_;
};

}  // namespace deepassay::report
