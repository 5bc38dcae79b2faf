#pragma once

#include <stdexcept>

#include "core/hash.hpp"
#include "engine/device.hpp"
#include "project/subject.hpp"
#include "training/trials/observation.hpp"
#include "training/trials/trial.hpp"

namespace deepassay {

/// A trial whose data have been changed, ready for the engine or for the user's program.
struct TrialRequest {
  const Trial& trial;
  /// The subject has the changed data, unless those are in `files`.
  Subject subject;
  /// This maps the names of a script's files to the changed copies that replace them.
  std::map<std::string, Path> files;
  /// A trial that only predicts uses these weights of the trained model.
  Weights weights;

  std::size_t steps_per_epoch() const {
    const auto batch = static_cast<std::size_t>(subject.recipe.batch_size);
    return (subject.recipe.trained_rows(subject.train()->rows()) + batch - 1) / batch;
  }
};

/// The user's program gave no observation. The message is a clause that says why.
class TrialFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

Observation run_engine_trial(const TrialRequest& request, const engine::Device& device);
/// Throws TrialFailure if the program fails or cannot run the trial, Interrupted if the user stops
/// it, and RunError if its files cannot be written.
Observation run_program_trial(const TrialRequest& request);

inline std::string weights_fingerprint(const Weights& weights) {
  std::string parts;
  for (const auto& [name, array] : weights) parts += digest_of(array.bytes());
  return digest_of(parts);
}

}  // namespace deepassay
