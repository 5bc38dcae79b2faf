// Recognises the test set on which limits were set.
#pragma once

#include <optional>

#include "core/fields.hpp"
#include "project/project.hpp"

namespace deepassay::assertions {

struct TestSetIdentity {
  std::size_t inputs = 0;
  std::string labels_digest;
  /// A program may give its rows in any order, and may prepare its inputs as it likes. So it has
  /// the first of these in the place of the second.
  std::optional<std::string> sorted_labels_digest;
  std::optional<std::string> inputs_digest;

  void declare(Fields& fields);
  static TestSetIdentity of(const Project& project);

  /// These return in what a set differs, as in "it has other labels", or nothing.
  std::string difference_of(const Project& project) const;
  std::string difference_of(std::span<const float> targets, std::size_t width) const;
  bool has_same_order(std::span<const float> targets) const;
};

}  // namespace deepassay::assertions
