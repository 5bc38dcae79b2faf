#pragma once

#include "formats/csv.hpp"
#include "methods/generation/domain.hpp"
#include "project/presentation.hpp"

namespace deepassay::generation {

/// Makes a feature from its value for each row of the set. `levels` name those of a category.
/// Throws NotApplicable if there are too many.
Feature feature_of_rows(std::string name, std::string meaning, std::vector<double> values,
                        Names levels = {});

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

 private:
  /// Returns null unless the set is a table, which is read when first needed.
  const Csv* table() const;
  Feature of_table(std::size_t column) const;
  /// Returns nothing unless the table has a column that suits a map.
  std::vector<Feature> first_columns() const;
  Feature of_element(std::size_t element) const;
  Feature of_label() const;

  const Project& project_;
  std::size_t set_;
  const Domain* domain_;
  mutable std::optional<Csv> table_;
  std::vector<RecordedColumn> recorded_;
  std::vector<Feature> of_sequences_;
};

}  // namespace deepassay::generation
