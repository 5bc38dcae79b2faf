#pragma once

#include <deque>

#include "methods/generation/search_run.hpp"

namespace deepassay::generation {

/// The searches for one target. The first is the user's, and its failures are saved; the others
/// are its rivals, and get as many evaluations as it made.
struct TargetSearches {
  MapCell target{};
  std::deque<SearchRun> runs;
};

/// `deepassay generate`. It refers to the study.
class Generator {
 public:
  /// Without a target, draws some from the study's map, which then share the budget. After Ctrl-C
  /// it holds what was found.
  Generator(const MappedModel& model_map, const std::optional<MapCell>& target);

  bool was_interrupted() const;
  /// Those of each target's first search.
  std::vector<const Candidate*> failures() const;

  const MappedModel& mapped;
  std::string space;
  SearchTools tools;
  std::deque<TargetSearches> targets;
};

/// Throws InputError if the model gets no studied input right.
void require_seeds(const MappedModel& mapped);

}  // namespace deepassay::generation
