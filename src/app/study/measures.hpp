#pragma once

#include "app/study/observation.hpp"
#include "formats/setting.hpp"

namespace deepassay::study {

/// A path into a command's JSON result, such as `operators[operator=name].sets[set].k_score`.
struct StudyMeasure {
  struct PathStep {
    /// The key is a field's name or a list's index.
    std::string key;
    /// If this is not empty, each item is followed and labelled by these (factor, field) pairs.
    std::vector<std::pair<std::string, std::string>> factors;
  };

  std::string name;
  std::vector<PathStep> steps;
  /// Every value of the measure is labelled with these levels.
  Levels labels;
  std::string place;

  Names factors() const;
  /// Returns an observation for each value that is not null, with `run_labels` and its own.
  std::vector<StudyObservation> observe(const Json& result, Levels run_labels) const;
};

/// Reads a part's `measure:`. Throws InputError if a path is malformed.
std::vector<StudyMeasure> read_measures(const Setting& section);

}  // namespace deepassay::study
