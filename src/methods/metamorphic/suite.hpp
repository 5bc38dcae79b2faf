#pragma once

#include "methods/context.hpp"
#include "methods/metamorphic/check.hpp"

namespace deepassay::metamorphic {

inline constexpr std::string_view curves_file_name = "metamorphic_curves.csv";

/// The chosen checks of the open project.
class CheckSuite {
 public:
  /// It trains nothing, and refers to both arguments. Throws InputError.
  CheckSuite(const Context& context, const MetamorphicSettings& settings);

  /// Says what would run, and what it would cost.
  MetamorphicPlan plan() const;
  /// Throws InputError, Interrupted or RunError.
  MetamorphicResult run();

 private:
  struct ChosenCheck {
    Check check;
    Obstacle obstacle;
    std::optional<CheckResult> result;
  };

  CheckSettingsSummary summary() const;
  TrialCost cost_of(const std::vector<Trial>& trials) const;
  bool needs_unchanged_training() const;
  void advance(ChosenCheck& chosen);
  void run_rounds();

  const Context& context_;
  TrustedCurves trusted_;
  std::shared_ptr<const TrialData> data_;
  TrialResults trials_{data_};
  std::map<std::string, CurveFamily> curves_;
  CheckContext shared_;
  std::vector<ChosenCheck> chosen_;
};

}  // namespace deepassay::metamorphic
