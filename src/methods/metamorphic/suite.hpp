#pragma once

#include "methods/context.hpp"
#include "methods/metamorphic/check.hpp"

namespace deepassay::metamorphic {

inline constexpr std::string_view curves_file_name = "metamorphic_curves.csv";

/// The chosen checks of the open project.
class CheckSuite {
 public:
  /// Both arguments must outlive the suite. Nothing is trained yet. Throws InputError if every
  /// check is skipped or a setting is invalid.
  CheckSuite(const Context& context, const MetamorphicSettings& settings);

  /// Says what would run, and what it would cost.
  MetamorphicPlan plan() const;
  /// Throws InputError if no chosen check applies, Interrupted on Ctrl-C, or RunError on failure.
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
