#pragma once

#include <span>
#include <string>
#include <vector>

#include "training/trainer.hpp"

namespace deepassay {

/// Jobs that cost less together than apart: stages of one run, or the members of one stack.
struct Bundle {
  /// See Trainer::bundle_name.
  std::string name;
  std::vector<std::size_t> indices;
  /// The cost is measured in units of the work of evaluating one row.
  double cost = 0;

  std::vector<Job> jobs_from(std::span<const Job> all) const;
};

/// Sorts the jobs at these indices into bundles, which come in the order of their first jobs.
std::vector<Bundle> bundle_jobs(const Trainer& trainer, std::span<const Job> jobs,
                                std::span<const std::size_t> indices);

}  // namespace deepassay
