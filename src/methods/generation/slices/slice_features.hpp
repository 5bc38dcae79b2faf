#pragma once

#include "methods/generation/mapped_model.hpp"

namespace deepassay::generation {

/// Something that a set can be sliced by.
struct SliceFeature {
  /// A feature of the last two kinds is 0 if a column's value is missing, or if the text has the
  /// word that is the feature's name, and otherwise NaN.
  enum class Kind : std::uint8_t { number, category, missing, word };

  Kind kind = Kind::number;
  Feature feature;
  /// Whether `--features` takes its name.
  bool is_on_maps = true;
  bool is_label = false;
  /// For the class: the column of the table that holds it, if any.
  std::optional<Feature> column;

  bool is_class() const { return is_label && kind == Kind::category; }
  double value_of(const Genome& genome) const;
  /// Returns the value of each studied row.
  std::vector<double> values_of(const MeasuredSet& measured) const;
  /// Writes a value as its table would, without a unit.
  std::string value_words(double value) const;
};

/// Returns the label, the table's columns or else the input's, the features of the domain or of a
/// series, the user's own, and for texts their common words. A set that is measured for another's
/// slices gets those slices' `words` instead, and also the columns that tell none of its rows
/// apart.
std::vector<SliceFeature> slice_features(const MeasuredSet& measured,
                                         const std::optional<Names>& words = std::nullopt);

}  // namespace deepassay::generation
