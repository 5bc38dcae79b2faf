#include "training/runners/instance_counter.hpp"

#include <utility>

namespace deepassay {

void InstanceCounter::count_requested(const Job& job, bool trained) {
  if (!job.trains()) return;
  const std::scoped_lock lock(mutex_);
  const auto found =
      unrequested_.empty() ? unrequested_.end() : unrequested_.find(job.key(device_));
  if (found == unrequested_.end()) {
    ++(trained ? counts_.trained : counts_.reused);
    return;
  }
  if (trained || !found->second) ++counts_.trained;
  unrequested_.erase(found);
}

void InstanceCounter::note_unrequested(const Trainer& trainer, std::span<const Job> jobs) {
  for (const Job& job : jobs) {
    const std::string key = job.key(device_);
    if (trainer.has_instance(job)) continue;
    const std::scoped_lock lock(mutex_);
    unrequested_.emplace(key, false);
  }
}

void InstanceCounter::count_unrequested(const Trainer& trainer, std::span<const Job> jobs) {
  for (const Job& job : jobs) {
    const std::string key = job.key(device_);
    if (!trainer.has_instance(job)) continue;
    const std::scoped_lock lock(mutex_);
    const auto found = unrequested_.find(key);
    if (found != unrequested_.end() && !std::exchange(found->second, true)) ++counts_.trained;
  }
}

RunCounts InstanceCounter::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

}  // namespace deepassay
