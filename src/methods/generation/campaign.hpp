#pragma once

#include <deque>

#include "methods/generation/trial.hpp"

namespace deepassay::generation {

/// The searches for one target. The first is the user's, and its failures are saved; the others
/// are its rivals, and get as many evaluations as it made.
struct TargetRun {
  Cell target{};
  std::deque<Trial> trials;
};

/// `deepassay generate`. It refers to the study.
class Campaign {
 public:
  /// Without a target, draws some from the study's map, which then share the budget. After Ctrl-C
  /// it holds what was found.
  Campaign(const Study& studied, const std::optional<Cell>& target);

  bool was_interrupted() const;
  /// Those of each target's first search.
  std::vector<const Candidate*> failures() const;

  const Study& study;
  std::string space;
  Instruments instruments;
  std::deque<TargetRun> runs;
};

/// Throws InputError if the model gets no studied input right.
void require_seeds(const Study& study);

}  // namespace deepassay::generation
