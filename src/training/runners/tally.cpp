#include "training/runners/tally.hpp"

#include <utility>

namespace deepassay {

void Tally::count_answer(const Job& job, bool trained) {
  if (!job.trains()) return;
  const std::scoped_lock lock(mutex_);
  const auto found = foreseen_.empty() ? foreseen_.end() : foreseen_.find(job.key(device_));
  if (found == foreseen_.end()) {
    ++(trained ? counts_.trained : counts_.reused);
    return;
  }
  if (trained || !found->second) ++counts_.trained;
  foreseen_.erase(found);
}

void Tally::foresee(std::span<const Job> jobs) {
  for (const Job& job : jobs) {
    const std::string key = job.key(device_);
    if (store_.load_instance(key)) continue;
    const std::scoped_lock lock(mutex_);
    foreseen_.emplace(key, false);
  }
}

void Tally::count_foreseen(std::span<const Job> jobs) {
  for (const Job& job : jobs) {
    const std::string key = job.key(device_);
    if (!store_.load_instance(key)) continue;
    const std::scoped_lock lock(mutex_);
    const auto found = foreseen_.find(key);
    if (found != foreseen_.end() && !std::exchange(found->second, true)) ++counts_.trained;
  }
}

RunCounts Tally::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

}  // namespace deepassay
