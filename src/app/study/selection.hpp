#pragma once

#include <map>

#include "app/study/observation.hpp"
#include "formats/setting.hpp"

namespace deepassay::study {

using Observations = std::vector<const StudyObservation*>;

struct ObservationGroup {
  /// The group has one level per grouping factor, which is empty if the observations lack the
  /// factor.
  Names levels;
  Observations members;
};

/// Selects the observations of a table or a comparison. An invalid entry causes an InputError.
class ObservationSelection {
 public:
  /// Applies the entry's `where`.
  ObservationSelection(const Setting& entry, Names factors, std::span<const StudyObservation> all);

  const Observations& observations() const { return chosen_; }
  /// Returns text such as "epochs: 3" for each level in `where` that no observation has.
  const Names& unmatched() const { return unmatched_; }
  /// Returns the factors under this key of the entry, or none if the key is absent.
  Names factors_under(const Setting& entry, std::string_view key) const;
  /// Levels come as `where` lists them, or else as they first appear.
  std::vector<ObservationGroup> group(const Observations& some, const Names& by) const;

 private:
  const std::string& known(const std::string& factor, const Setting& place) const;

  Names factors_;
  Observations chosen_;
  Names unmatched_;
  /// This maps each factor to the positions of its levels.
  std::map<std::string, std::map<std::string, std::size_t>> ranks_;
};

/// Returns the observations' values, leaving out texts and NaN.
std::vector<double> numbers_of(const Observations& some);

/// Gives equal numbers one spelling, so that the levels 0.1 and 0.10 match.
std::string plain_level(const std::string& level);

/// Joins the levels that are not empty with spaces.
std::string joined_levels(Names levels);

}  // namespace deepassay::study
