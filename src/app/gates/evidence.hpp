#pragma once

#include <memory>

#include "core/registry.hpp"
#include "methods/mutation/result.hpp"

namespace deepassay::gating {

// The steps of `run` that give verdicts.
inline constexpr std::string_view campaign_step = "mutate";
inline constexpr std::string_view acceptance_step = "accept";
inline constexpr std::string_view checks_step = "metamorphic";

enum class StepStatus : std::uint8_t { done, skipped, failed, out_of_time };

inline Names enum_names(StepStatus) { return {"done", "skipped", "failed", "out_of_time"}; }

struct StepRecord {
  std::string name;
  StepStatus status = StepStatus::skipped;
  std::optional<std::string> reason;
  double seconds = 0;

  void declare(Fields& fields) {
    fields("name", name, "The step's command");
    fields("status", status, "How it ended");
    fields("reason", reason, "Why it is not done");
    fields("seconds", seconds, "How long it took");
  }

  bool is_unfinished() const {
    return status == StepStatus::failed || status == StepStatus::out_of_time;
  }
};

/// All that a run has measured, and that its gates judge.
struct RunEvidence {
  std::optional<mutation::FileScore> model_file;
  std::optional<Overlap> overlap;
  std::vector<StepRecord> steps;
  /// The results are keyed by kind. An unfinished step may have left one too, such as a campaign
  /// in which some instances crashed, and no gate may pass on such a result.
  Keyed<std::shared_ptr<const Result>> results;

  const StepRecord& step(std::string_view name) const { return get_named(steps, name, "step"); }
  bool is_done(std::string_view name) const { return step(name).status == StepStatus::done; }

  /// Returns null if no step gave a result of this type.
  template <class Type>
  const Type* result() const {
    for (const auto& [kind, given] : results) {
      if (const auto* found = dynamic_cast<const Type*>(given.get())) return found;
    }
    return nullptr;
  }
};

}  // namespace deepassay::gating
