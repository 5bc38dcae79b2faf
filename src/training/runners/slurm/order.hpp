#pragma once

#include <span>

#include "formats/setting.hpp"
#include "training/job.hpp"

// Jobs and settings as JSON, for a task that the same program reads on another machine.
namespace deepassay::cluster {

Json order_of(std::span<const Job> jobs, const engine::Device& device);

/// Throws RunError if the jobs no longer have the keys that they were ordered with.
std::vector<Job> jobs_in(const Json& order, const Subject& subject, const engine::Device& device);

Json pack_setting(const Setting& setting);
Setting unpack_setting(const Json& packed);

}  // namespace deepassay::cluster
