#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/fields.hpp"

namespace deepassay::gating {

/// When verdicts are combined, the one listed last here prevails.
enum class GateVerdict : std::uint8_t { pass, inconclusive, fail };

inline Names enum_names(GateVerdict) { return {"pass", "inconclusive", "fail"}; }

struct ScoreChange {
  double before = 0;
  double after = 0;

  void declare(Fields& fields);
};

/// One condition on a run, and whether it holds.
struct Gate {
  std::string name;
  GateVerdict verdict = GateVerdict::inconclusive;
  std::string reason;
  // Only the gates that compare with a baseline set the fields below.
  std::optional<ScoreChange> change;
  std::optional<double> p;
  std::optional<std::array<double, 2>> interval;
  std::optional<std::size_t> shared_mutants;
  std::optional<Names> no_longer_killed;
  std::optional<ScoreChange> model_file;

  void declare(Fields& fields);

  static Gate of(std::string_view name, bool holds, std::string reason);
  static Gate unanswered(std::string_view name, std::string reason);
};

using Gates = std::vector<Gate>;

/// Checks `value` against a bound. `words` name the value; without one the gate is inconclusive.
Gate bound_gate(std::string_view name, const std::string& words, std::optional<double> value,
                double bound, bool is_upper);

/// Returns one gate, named as the second, that holds if both do.
Gate both_gates(const Gate& on_file, Gate on_originals);

/// Returns `fail` if any gate fails, else `inconclusive` if any gate is, and else `pass`.
GateVerdict overall_verdict(const Gates& gates);

}  // namespace deepassay::gating
