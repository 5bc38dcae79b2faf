#pragma once

#include <optional>

#include "data/metrics.hpp"
#include "project/options.hpp"

namespace deepassay::gating {

/// The section `gates:`.
struct GateSettings {
  std::optional<double> k_score;
  std::optional<double> d_score;
  std::optional<double> metric;
  /// By default, this gate applies whenever the metamorphic checks run.
  std::optional<bool> metamorphic;
  std::optional<Path> baseline;
  /// Whether the project asks for that gate, which then needs an answer.
  bool needs_acceptance = false;
  /// Whether test rows that are also training rows fail the run.
  bool overlap = true;
  /// The model file need not beat a constant guess.
  bool allows_weak_file = false;

  /// Where both settings have a bound, keeps the stricter one.
  void tighten(const GateSettings& other, bool lower_is_better);
};

Options gate_options();

/// Paths are relative to `folder`. Throws InputError for an unknown key or an invalid value.
GateSettings read_gates(const Setting& section, const Path& folder);

/// Reads the gates as above, and also refuses a bound that the metric can never reach.
GateSettings read_gates(const Setting& section, const Path& folder, const Metric& metric);

}  // namespace deepassay::gating
