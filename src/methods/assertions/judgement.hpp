// Holds one run against the limits.
#pragma once

#include "methods/assertions/healthy.hpp"

namespace deepassay::assertions {

struct JudgedAssertion {
  std::string name;
  double value = 0;
  double limit = 0;
  bool passed = true;
  bool lower_is_better = true;
  std::array<double, 2> healthy{};
  bool is_excused = false;

  void declare(Fields& fields);
  bool is_worse_than_healthy() const;
  /// Returns a sentence such as "Class 4's loss is 0.61; healthy runs have 0.27 to 0.34, ...".
  std::string words() const;
};

/// A run that is clearly better than every healthy one in the metric is excused from the secondary
/// measures. A value that is NaN fails.
std::vector<JudgedAssertion> judge_run(std::span<const Family> families, const Limits& limits,
                                       const Measured& run, bool may_excuse = true);

bool passes_all(std::span<const JudgedAssertion> judged);

}  // namespace deepassay::assertions
