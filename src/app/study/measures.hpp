#pragma once

#include "core/json.hpp"
#include "formats/setting.hpp"

namespace deepassay::study {

/// A way into a command's JSON result, such as `operators[operator=name].sets[set].k_score`.
struct Measure {
  struct Step {
    /// A field, or a list's index.
    std::string key;
    /// If there are any, each item is followed, and labelled by these factors and its fields.
    std::vector<std::pair<std::string, std::string>> factors;
  };

  std::string name;
  std::vector<Step> steps;
  /// That all its values get.
  Json labels = Json::object();
  std::string place;

  Names factors() const;
  /// An observation for each value that is not null: `run_labels` and its own, `measure`, `value`.
  std::vector<Json> observe(const Json& result, const Json& run_labels) const;
};

/// Reads a part's `measure:`. Throws InputError.
std::vector<Measure> read_measures(const Setting& section);

}  // namespace deepassay::study
