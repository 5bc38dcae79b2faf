// Results of steps that are made by hand, for the tests of gates and findings.
#pragma once

#include "app/gates/evidence.hpp"
#include "methods/metamorphic/result.hpp"

namespace deepassay::gating {

/// A run in which both steps that give verdicts were skipped, and `map` was done.
inline RunEvidence run_without_verdicts() {
  return {.steps = {{"map", StepStatus::done},
                    {"metamorphic", StepStatus::skipped, "Why not."},
                    {"mutate", StepStatus::skipped, "Why not."}}};
}

template <class Type>
void add_step_result(RunEvidence& run, std::string_view step, Type result) {
  get_named(run.steps, step, "step") = {std::string(step), StepStatus::done};
  const std::string kind = result.kind();
  run.results.emplace_back(kind, std::make_shared<Type>(std::move(result)));
}

inline void add_checks(RunEvidence& run, const std::vector<metamorphic::CheckVerdict>& verdicts) {
  metamorphic::MetamorphicResult result;
  for (const metamorphic::CheckVerdict verdict : verdicts)
    result.add({{.name = fmt::format("check_{}", result.checks.size())}, {verdict, "Seen."}});
  add_step_result(run, checks_step, std::move(result));
}

/// A classifier of two classes with this accuracy, which is better than guessing above 0.5.
inline mutation::FileScore file_with(double accuracy) {
  using Standing = mutation::GuessComparison::Standing;
  return {.metric = accuracy,
          .metric_label = "accuracy",
          .inputs = 100,
          .standard_error = 0.01,
          .constant_guess = mutation::GuessComparison{
              "accuracy", 0.5, accuracy, accuracy > 0.5 ? Standing::better : Standing::no_better}};
}

}  // namespace deepassay::gating
