#pragma once

#include <deque>

#include "methods/generation/search_run.hpp"

namespace deepassay::generation {

/// The searches for one target. The failures of the first are saved. The others are its rivals, and
/// each gets as many evaluations as it made.
struct TargetSearches {
  MapCell cell{};
  std::deque<SearchRun> runs;
};

/// Runs all searches of `deepassay generate`. It refers to the mapped model.
class Generator {
 public:
  /// Without a target, it draws some from the map, and they share the budget. After Ctrl-C it holds
  /// what was found.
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
