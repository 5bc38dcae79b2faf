// A mutant whose instances are coming in, and its verdict from those that have.
#pragma once

#include "methods/mutation/campaign_state.hpp"

namespace deepassay::mutation {

/// Only numbers and reasons are kept, so memory does not grow with the outcomes.
struct PendingMutant {
  JudgedMutant judged;
  /// These hold only a status and a reason, and are empty while they train.
  std::vector<std::optional<Instance>> instances;
  /// The mutant will have this many instances after the next round.
  std::size_t wanted = 0;
  /// This is set if it needs no more instances, since its verdict can be predicted.
  std::optional<double> kill_probability;

  const std::vector<double>& on_test() const { return judged.sets[Subject::test_index].pool; }
  /// Forgets all from the first instance that has not come.
  void drop_unfinished();
  /// Says how many of the first `count` instances have this status, and why. It is empty if none.
  std::string explain(Instance::Status status, std::size_t count) const;
};

/// Returns the probability that the test set kills the mutant once it has all its instances, or
/// nothing if that cannot be predicted.
std::optional<double> chance_of_kill(const PendingMutant& pending, const Plan& plan,
                                     const Campaign& campaign);

/// A mutant that has neither all its instances nor a predicted verdict stays open.
JudgedMutant conclude(PendingMutant pending, const Plan& plan, const Campaign& campaign);

}  // namespace deepassay::mutation
