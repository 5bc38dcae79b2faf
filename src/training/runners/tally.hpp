#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>

#include "training/runners/runner.hpp"
#include "training/store/store.hpp"

namespace deepassay {

/// Counts instances, so that one which was trained before it was asked for is not called reused.
/// Threads may share one.
class Tally {
 public:
  Tally(Store& store, engine::Device device) : store_(store), device_(device) {}

  void count_answer(const Job& job, bool trained);
  /// These may be trained though nobody has asked for them yet.
  void foresee(std::span<const Job> jobs);
  /// Those of them that were trained count now, whether or not they are ever asked for.
  void count_foreseen(std::span<const Job> jobs);

  RunCounts counts() const;

 private:
  Store& store_;
  engine::Device device_;
  mutable std::mutex mutex_;
  RunCounts counts_;
  /// By key, whether it is counted.
  std::map<std::string, bool> foreseen_;
};

}  // namespace deepassay
