#pragma once

#include <deque>

#include "methods/generation/search_run.hpp"

namespace deepassay::generation {

/// Holds the searches for one target. Only the first search's failures are saved. The others are
/// baselines, and each gets as many evaluations as the first made.
struct TargetSearches {
  /// For a slice, this is the cell that most of its inputs lie in.
  MapCell cell{};
  std::optional<Slice> slice;
  std::deque<SearchRun> runs;
};

/// Runs all searches of `deepassay generate`. The mapped model must outlive the generator.
class Generator {
 public:
  /// Without a target, the settings choose several, which share the budget. After Ctrl-C the
  /// generator holds what was found so far. Throws InputError if they name a missing slice.
  Generator(const MappedModel& model, const std::optional<MapCell>& target);

  bool was_interrupted() const {
    return targets.back().runs.back().ending() == SearchEnd::interrupted;
  }
  /// Returns the failures of each target's first search.
  std::vector<Candidate> failures() const;

  const MappedModel& mapped;
  DistanceSpace space;
  SearchTools tools;
  std::deque<TargetSearches> targets;
};

}  // namespace deepassay::generation
