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
  /// Whether test rows that are also training rows fail the run.
  bool overlap = true;
  /// The model file need not beat a constant guess.
  bool allows_weak_file = false;
};

/// Throws InputError.
Gates read_gates(const Setting& section, const Path& folder);

/// From 0 to 1, as 0.8 or 80%.
std::optional<double> parse_share(std::string_view text);

/// Judges the `model_file`, `overlap`, `steps` and `results` of a run. `baseline` is null without
/// one.
Json judge_gates(const Gates& gates, const Json& run, const Json& baseline);

const Json& step_of(const Json& run, std::string_view name);

/// `holds` is empty if there is no answer.
Json gate(std::string_view name, std::optional<bool> holds, const std::string& reason);

/// `words` name the value, which has no answer if it is null.
Json bound_gate(std::string_view name, const std::string& words, const Json& value, double bound,
                bool is_upper);

/// "fail" if any does, else "inconclusive" if any is, else "pass".
std::string overall_verdict(const Json& gates);

}  // namespace deepassay::gating
