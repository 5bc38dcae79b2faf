#pragma once

#include "methods/generation/slices/slice_features.hpp"
#include "stats/slices/search.hpp"

namespace deepassay::generation {

/// Holds for the values of a feature from `low` up to, but without, `high`.
struct Condition {
  SliceFeature by;
  double low = 0;
  double high = 0;
  /// This is set if all of the set's rows that meet it have one value.
  std::optional<double> only_value;
  /// This is 0 or 1 if it takes only the lowest or the highest values, of at most half the rows.
  std::optional<std::size_t> end;

  bool holds(double value) const { return value >= low && value < high; }
  /// Returns a clause such as "age is at least 63".
  std::string words() const;
  /// Returns the condition on a pandas table `df`, if the feature is one of its columns.
  std::optional<std::string> pandas_test(const Genome& member) const;
};

/// Some of a set's inputs, described by their features. Without conditions it holds all.
struct Slice {
  std::vector<Condition> conditions;
  /// For a confusion, the class that its inputs are taken for. The one condition is their class.
  std::optional<std::size_t> taken_for;
  /// This is a clause such as "age is at least 63 and region is 'south'", or else reads "4 is taken
  /// for 9".
  std::string description;
  /// These describe the slices that share most of their failures with this one.
  Names overlapping;
  stats::WeakSlice found;

  /// New inputs can be asked about too.
  bool holds(const Genome& genome) const;
};

/// The slices in which a model is clearly worse than elsewhere. The mapped set must outlive it.
class SlicedSet {
 public:
  explicit SlicedSet(const MappedSet& set);

  /// Returns the places of a slice's inputs among the studied rows.
  std::vector<std::size_t> members(const Slice& slice) const;
  /// Counts the failures of another model, by its outcomes on the whole set.
  stats::Contrast contrast(const Slice& slice, const Outcomes& outcomes) const;

  const MappedSet& mapped;
  std::vector<SliceFeature> features;
  /// The slice that accounts for most failures comes first.
  std::vector<Slice> slices;

 private:
  Condition condition_of(const stats::BinRange& range) const;

  stats::SliceProblem problem_;
};

}  // namespace deepassay::generation
