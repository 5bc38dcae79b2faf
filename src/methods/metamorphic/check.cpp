#include "methods/metamorphic/check.hpp"

namespace deepassay::metamorphic {

const std::vector<Check>& checks() {
  static const std::vector<Check> all = [] {
    std::vector<Check> joined;
    for (const auto& some : {influence_checks(), watched_checks(), optimization_checks(),
                             structure_checks(), learning_checks(), prediction_checks(),
                             standardization_checks(), symmetry_checks(), svm_checks()})
      joined.insert(joined.end(), some.begin(), some.end());
    return joined;
  }();
  return all;
}

Names check_names() {
  Names names;
  for (const Check& check : checks()) names.push_back(check.claim.name);
  return names;
}

}  // namespace deepassay::metamorphic
