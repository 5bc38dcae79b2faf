#pragma once

#include "methods/assertions/judgement.hpp"
#include "methods/assertions/resemblance.hpp"
#include "methods/result.hpp"

namespace deepassay::acceptance {

enum class Verdict : std::uint8_t { pass, fail };

inline Names enum_names(Verdict) { return {"pass", "fail"}; }

struct AcceptanceResult final : ProjectResult {
  Verdict verdict = Verdict::fail;
  Path judged;
  Path criteria;
  double false_alarms = 0;
  std::size_t healthy_runs = 0;
  std::vector<assertions::JudgedAssertion> assertions;
  std::vector<assertions::Resemblance> resembles;
  Names reasons;
  Names notes;

  std::string kind() const override { return "acceptance_test"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;
  void add_findings(report::Findings& findings, const GateNames& gates) const override;

  /// Returns a sentence without its full stop, such as "model.keras fails 2 of 24 assertions".
  std::string headline() const;
  /// Words the failed assertions and the resemblances as `reasons`.
  void give_reasons();
};

}  // namespace deepassay::acceptance
