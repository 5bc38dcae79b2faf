// Checks are written as if trials ran on demand, since what a check needs next depends on what it
// has seen. But a Runner takes jobs in batches. So a check that asks for a trial which has not run
// is stopped by TrialsPending. The suite then runs what all checks asked for, and starts each
// stopped check again from its beginning. A check must therefore ask for the same trials each time,
// and change nothing before it has all its observations.
#pragma once

#include <stdexcept>
#include <utility>

#include "training/trainers/trial_data.hpp"
#include "training/trials/observation.hpp"

namespace deepassay::metamorphic {

/// This does not signal an error, so it does not derive from std::exception.
struct TrialsPending {};

/// A check without a verdict throws this. The message completes "There is no answer, because ...".
class Undecided : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The observations of the trials that have run, and the trials that checks are waiting for.
class TrialResults {
 public:
  explicit TrialResults(std::shared_ptr<const TrialData> data) : data_(std::move(data)) {}

  /// Names sets that the model will be asked about. Call it before any trial, so that the model's
  /// own trial answers them too.
  void add_queries(const std::vector<NamedSet>& queries);

  // These functions throw TrialsPending if a trial has not run yet, or Undecided if it failed.
  const Observation& observe(const Trial& trial) { return *observe_all({trial})[0]; }
  std::vector<const Observation*> observe_all(const std::vector<Trial>& trials);
  /// Observes the trials on one type of processor, so that their fingerprints can be compared.
  std::vector<const Observation*> observe_comparable(std::vector<Trial> trials);
  /// Whether two trials trained differently.
  bool differ(const std::vector<Trial>& pair);
  const QueryAnswer& answer(const NamedSet& query);

  Job job(Trial trial) const;
  /// Returns the jobs that were asked for since the last call and have not run, each once.
  std::vector<Job> take_pending() { return std::exchange(pending_, {}); }
  void record(const Job& job, Instance instance);

 private:
  const Observation& model();

  std::shared_ptr<const TrialData> data_;
  std::vector<NamedSet> queries_;
  std::vector<Job> pending_;
  /// Each instance is stored under its trial's key.
  std::map<std::string, Instance> instances_;
};

}  // namespace deepassay::metamorphic
