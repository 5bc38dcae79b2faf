// Verdicts on results, from their JSON alone. Each has a name, a verdict and a reason.
#pragma once

#include "core/files.hpp"
#include "core/json.hpp"
#include "formats/setting.hpp"

namespace deepassay::gating {

/// The section `gates:`.
struct Gates {
  std::optional<double> k_score;
  std::optional<double> d_score;
  std::optional<double> metric;
  /// By default it holds wherever the checks run.
  std::optional<bool> metamorphic;
  std::optional<Path> baseline;
};

/// Throws InputError.
Gates read_gates(const Setting& section, const Path& folder);

/// From 0 to 1, as 0.8 or 80%.
std::optional<double> parse_share(std::string_view text);

/// Judges the `steps` and `results` of a run. `baseline` is null without one.
Json judge_gates(const Gates& gates, const Json& run, const Json& baseline);

const Json& step_of(const Json& run, std::string_view name);

/// `holds` is empty if there is no answer.
Json gate(std::string_view name, std::optional<bool> holds, const std::string& reason);

/// "fail" if any does, else "inconclusive" if any is, else "pass".
std::string overall_verdict(const Json& gates);

}  // namespace deepassay::gating
