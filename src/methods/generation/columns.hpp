#pragma once

#include "formats/csv.hpp"
#include "methods/generation/domain.hpp"

namespace deepassay::generation {

/// Offers the features that a set already holds: any column of its table, `x[i]` for element i of
/// the first input, and `label`. A new input keeps its seed's columns and label. The project must
/// outlive this object. An index out of range throws InputError.
class ColumnFeatures {
 public:
  /// Each category gets a row or column of the map, so more would make the map unreadable.
  static constexpr std::size_t most_levels = 100;

  /// `domain` may be null.
  ColumnFeatures(const Project& project, std::size_t set, const Domain* domain)
      : project_(project), set_(set), domain_(domain) {}

  std::optional<Feature> find(const std::string& name) const;
  Names names() const;
  /// Returns the one or two default features of data without a domain.
  std::vector<Feature> first_two() const;

 private:
  /// Returns null unless the set is a table, which is read when first needed.
  const Csv* table() const;
  Feature of_table(std::size_t column) const;
  Feature of_element(std::size_t element) const;
  Feature of_label() const;

  const Project& project_;
  std::size_t set_;
  const Domain* domain_;
  mutable std::optional<Csv> table_;
};

}  // namespace deepassay::generation
