#pragma once

#include <span>
#include <string>
#include <vector>

#include "methods/mutation/settings.hpp"

namespace deepassay::mutation {

/// The part of the test set that is least likely to show a fault.
struct WeakRows {
  /// The rows are in ascending order.
  std::vector<std::size_t> rows;
  std::string description;
};

/// Picks a classifier's inputs that the first original is most confident on; its outcomes must
/// hold its outputs. For regression it picks, as DeepCrime does, the inputs whose error varies most
/// between the originals, because that variation hides a mutant's error.
WeakRows derive_weak_rows(const Subject& subject, std::span<const Outcomes> originals_on_test,
                          const WeakSetRequest& request);

}  // namespace deepassay::mutation
