#pragma once

#include "engine/device.hpp"
#include "methods/metamorphic/trial.hpp"

namespace deepassay::metamorphic {

/// A trial, made ready for whatever trains the subject.
struct Errand {
  const Trial& trial;
  /// With the changed data, unless those are in `files`.
  Subject subject;
  /// Names its log.
  std::string key;
  /// Copies in place of a script's files.
  std::map<std::string, Path> files;
  /// Of the trained model, for a trial that only predicts.
  Weights weights;
  std::vector<NamedSet> queries;

  /// The most epochs, for a trial that is neither brief nor whole.
  std::int64_t epochs() const { return trial.length == Length::five_epochs ? 5 : 1; }
};

/// By our engine.
Observation run_natively(const Errand& errand, const engine::Device& device);

/// By the user's program. Throws Undecided if that fails.
Observation run_by_program(const Errand& errand);

/// Whether training can be stopped and followed step by step.
bool has_steps(const Subject& subject);

std::size_t steps_per_epoch(const Subject& subject);

std::string digest_of_weights(const Weights& weights);

/// A brief trial without steps trains on about this many rows.
inline constexpr std::size_t brief_rows = 512;

}  // namespace deepassay::metamorphic
