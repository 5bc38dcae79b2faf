#pragma once

#include "methods/common/evaluator.hpp"
#include "methods/repair/failures.hpp"
#include "methods/repair/result.hpp"

namespace deepassay::repair {

/// Whether one model passes each input of a set.
using Passes = std::vector<bool>;

Subject with_test_set(Subject subject, std::shared_ptr<const Dataset> data);

/// Compares the model under test, its repair and the control. The subject must outlive it.
struct RepairJudge {
  const Subject& subject;
  std::optional<double> threshold;
  int workers = 1;

  Passes passes(const std::shared_ptr<const Model>& model,
                const std::shared_ptr<const Dataset>& data) const;

  /// The models are the one under test, the repaired one and the control, in this order.
  using Models = std::array<std::shared_ptr<const Model>, 3>;
  /// Fills in their scores and comparisons. `withstood` has each model's outcome of the fresh
  /// search, or is empty.
  void judge(const Models& models, const FailureSet& held_out,
             const std::shared_ptr<const Dataset>& test, std::span<const Passes> withstood,
             RepairResult& result) const;
};

}  // namespace deepassay::repair
