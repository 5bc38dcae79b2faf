#pragma once

#include "methods/generation/table_features.hpp"

namespace deepassay::generation {

/// Offers the features that a set already holds: any column of its table or of the one that a
/// script read, `x[i]` for element i of the first input, and `label`. A new input keeps its seed's
/// columns and label. The project must outlive this object. An index out of range throws
/// InputError.
class ColumnFeatures {
 public:
  /// Each category gets a row or column of the map, so more would make the map unreadable.
  static constexpr std::size_t most_levels = 100;

  /// `domain` may be null.
  ColumnFeatures(const Project& project, std::size_t set, const Domain* domain);

  std::optional<Feature> find(const std::string& name) const;
  Names names() const;
  /// Returns the one or two default features of data without a domain.
  std::vector<Feature> first_two() const;

  /// The list is empty unless the set comes from a table, which is read when first needed.
  const std::vector<TableFeature>& table() const;
  /// These describe texts and series, if no domain does.
  const std::vector<Feature>& of_sequences() const { return of_sequences_; }
  Feature of_element(std::size_t element, std::size_t input_index = 0) const;
  Feature of_label() const;

 private:
  const Project& project_;
  std::size_t set_;
  const Domain* domain_;
  mutable std::optional<std::vector<TableFeature>> table_;
  std::vector<Feature> of_sequences_;
};

}  // namespace deepassay::generation
