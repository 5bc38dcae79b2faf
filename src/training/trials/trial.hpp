#pragma once

#include <memory>

#include "data/dataset.hpp"
#include "training/trials/table_change.hpp"

namespace deepassay {

class TrialData;

/// The numbers of these values are part of the store's keys.
enum class TrialLength : std::uint8_t {
  none,   ///< The trained model only predicts.
  brief,  ///< A few steps, or a sample of the rows if the trainer cannot be stopped after a step.
  epoch,
  five_epochs,
  whole,
};

/// One run of the subject on changed data, whose Observation a metamorphic check judges.
/// trial_job() turns it into a Job.
struct Trial {
  TrialLength length = TrialLength::whole;
  /// Identifies the change in the store's keys, so two different changes must never share a name.
  /// It is empty if there is no change.
  std::string name;
  TableChange change;
  /// Whether its outcomes on the test set are wanted. A whole training always gives them.
  bool evaluates = false;
  /// This says whether the trial measures penalties and gradients.
  bool inspects = false;
  std::size_t seed = 0;
  /// Tells runs apart that should give the same result.
  std::size_t repeat = 0;
  /// Trials of one group run in one process, and so on one type of processor.
  std::string group;
  /// Further sets that its model predicts. They have the test set's preprocessing.
  std::vector<NamedSet> queries;
  /// If this is set, the trial runs only to answer its queries, so its key covers them.
  bool is_for_queries = false;

  // TrialData::prepared() fills in these two, and trial_job() the third.
  std::string key;
  /// The trial's cost, as a fraction of one whole training.
  double work = 1;
  std::shared_ptr<const TrialData> data;

  const std::string& bundle() const { return group.empty() ? key : group; }
  /// Returns whether the trial takes a few steps at most.
  bool is_short() const { return length == TrialLength::none || length == TrialLength::brief; }
  /// The most epochs of a trial that is not whole.
  std::int64_t most_epochs() const { return length == TrialLength::five_epochs ? 5 : 1; }
};

/// A brief trial that cannot stop after a few steps trains on about this many rows to stay cheap.
inline constexpr std::size_t brief_trial_rows = 512;

}  // namespace deepassay
