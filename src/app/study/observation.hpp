#pragma once

#include "core/fields.hpp"

namespace deepassay::study {

/// The level of each factor, in the order in which the factors were first given one.
using Levels = Keyed<std::string>;

void set_level(Levels& levels, const std::string& factor, const std::string& level);

/// One value that a measure found in one run's result.
struct StudyObservation {
  Levels levels;
  /// The value is a number or a text, exactly as the run's result has it.
  Json value;

  /// Returns an empty string if the observation lacks this factor.
  std::string level(std::string_view factor) const;
};

}  // namespace deepassay::study

/// The levels and the value share one object, so that a list of them is a tidy table.
template <>
struct deepassay::Codec<deepassay::study::StudyObservation> {
  static Json write(const study::StudyObservation& observation);
  static study::StudyObservation read(const Json& json);
  static std::string describe(std::vector<FieldDescription>& rows, const std::string& path);
};
