#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>

#include "training/runners/runner.hpp"
#include "training/trainer.hpp"

namespace deepassay {

/// Counts trained and reused instances. One that this command trained before anybody requested it
/// counts once as trained, though the request then finds it in the store. Threads may share one.
class InstanceCounter {
 public:
  explicit InstanceCounter(engine::Device device) : device_(device) {}

  void count_requested(const Job& job, bool trained);
  /// Notes jobs that may now be trained, though nobody has requested them yet.
  void note_unrequested(const Trainer& trainer, std::span<const Job> jobs);
  /// Counts the noted jobs that were trained, whether or not they are ever requested.
  void count_unrequested(const Trainer& trainer, std::span<const Job> jobs);

  RunCounts counts() const;

 private:
  engine::Device device_;
  mutable std::mutex mutex_;
  RunCounts counts_;
  /// This maps the key of each noted job to whether it has been counted.
  std::map<std::string, bool> unrequested_;
};

}  // namespace deepassay
