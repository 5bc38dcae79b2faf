#include "methods/mutation/binary_search.hpp"

#include <algorithm>
#include <cmath>

#include "stats/describe.hpp"

namespace deepassay::mutation {

void BinarySearch::record(bool killed) {
  if (!next_) return;
  probes_.push_back(*next_);
  if (killed) {
    boundary_ = next_;
  } else {
    survivor_ = *next_;
  }
  next_.reset();
  if (!boundary_ || (probes_.size() > 1 && std::abs(*boundary_ - survivor_) <= range_.precision))
    return;
  const double middle = stats::round_decimals((survivor_ + *boundary_) / 2, range_.decimals);
  // Rounding can land on an end, where DeepCrime probes the same value for ever.
  if (middle > std::min(survivor_, *boundary_) && middle < std::max(survivor_, *boundary_))
    next_ = middle;
}

std::vector<double> BinarySearch::upcoming_values(int rounds) const {
  std::vector<double> values;
  std::vector<BinarySearch> states{*this};
  for (int round = 0; round < rounds; ++round) {
    std::vector<BinarySearch> following;
    for (const BinarySearch& state : states) {
      for (const bool killed : {true, false}) {
        BinarySearch& after = following.emplace_back(state);
        after.record(killed);
        if (after.next_) values.push_back(*after.next_);
      }
    }
    states = std::move(following);
  }
  return values;
}

}  // namespace deepassay::mutation
