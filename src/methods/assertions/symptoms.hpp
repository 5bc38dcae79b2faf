// A dozen numbers that tell in what way a run differs from the healthy ones. None names a class, so
// a fault of one class looks like the same fault of another.
#pragma once

#include "core/fields.hpp"
#include "methods/assertions/measures.hpp"

namespace deepassay::assertions {

using Symptoms = std::vector<double>;

/// What healthy runs do on each input and in each class.
struct HealthyPattern {
  /// Each letter is one of 64 steps through `range`, for one of up to 4,000 evenly spaced inputs.
  std::string inputs;
  std::array<double, 2> range{};
  /// Each letter is such a step through `class_range`, for the logarithm of one class's loss.
  std::string classes;
  std::array<double, 2> class_range{};

  void declare(Fields& fields);
  static HealthyPattern of(const Exam& exam, std::span<const Outcomes> healthy);
  /// Whether it has the lengths and the letters that this exam needs.
  bool fits(const Exam& exam) const;
};

/// The outcomes must be finite. The first symptom grows with the loss. One that the outcomes cannot
/// give is NaN.
Symptoms symptoms_of(const Exam& exam, const HealthyPattern& pattern, const Outcomes& outcomes);

}  // namespace deepassay::assertions
