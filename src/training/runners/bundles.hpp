#pragma once

#include <span>
#include <string>
#include <vector>

#include "training/job.hpp"

namespace deepassay {

/// Jobs that cost less together than apart: stages of one run, or the members of one stack.
struct Bundle {
  /// The same for any jobs that would go together with these.
  std::string name;
  std::vector<std::size_t> indices;
  /// In rows that are evaluated.
  double cost = 0;

  std::vector<Job> jobs_from(std::span<const Job> all) const;
};

/// Of the jobs at these indices, in the order of their first ones.
std::vector<Bundle> bundle_jobs(const Subject& subject, std::span<const Job> jobs,
                                std::span<const std::size_t> indices, const engine::Device& device);

}  // namespace deepassay
