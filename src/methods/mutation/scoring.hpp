#pragma once

#include <optional>
#include <string>
#include <vector>

#include "methods/mutation/campaign.hpp"
#include "methods/mutation/scores.hpp"

namespace deepassay::mutation {

/// A value that survives although a milder one is killed.
struct Reversal {
  Json killed;
  Json survived;
};

struct OperatorOnSet {
  Tally tally;
  DeepCrimeScore deepcrime;
  /// The mildest value that binary search found killed.
  std::optional<double> boundary;
  std::vector<Reversal> reversals;
};

struct OperatorScores {
  const Operator* kind = nullptr;
  bool binary_search = false;
  std::optional<double> killability;
  std::vector<OperatorOnSet> sets;
};

struct SetScores {
  Tally tally;
  std::optional<double> deepcrime;
  /// How many operators that is the mean of.
  std::size_t deepcrime_operators = 0;
};

struct Scoring {
  std::vector<OperatorScores> operators;
  std::vector<SetScores> sets;
  std::optional<double> k_sensitivity;
  std::optional<double> deepcrime_sensitivity;
};

Scoring score_campaign(const Plan& plan, const Campaign& campaign);

}  // namespace deepassay::mutation
