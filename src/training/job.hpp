#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/fields.hpp"
#include "training/edits/model_edit.hpp"
#include "training/edits/variant.hpp"

namespace deepassay {

struct Observation;
struct Trial;

/// An edit of a trained model, with the draws of one instance.
struct AfterTraining {
  std::shared_ptr<const ModelEdit> edit;
  Stream stream{0};
};

/// One training of a subject or of a variant of it, and what is then done to the model.
struct Job {
  std::shared_ptr<const Variant> variant;
  /// The replicates of one variant share this stream, and each draws from its own child stream.
  Stream stream{0};
  std::size_t replicate = 0;
  /// Originals keep their full outputs, and their weights under more settings.
  bool original = false;
  /// If not empty, this is the digest of the model file's weights, which replace training.
  std::string file_digest;
  std::optional<AfterTraining> after;
  /// The model is evaluated on the subject's sets in the range [first_set, end_set).
  std::size_t first_set = 0;
  std::optional<std::size_t> end_set;
  /// Later jobs may need this run at other epoch counts, so those weights are stored too.
  std::vector<std::shared_ptr<const Variant>> stages;
  /// If set, the job is this metamorphic trial, and its instance has an observation in the place of
  /// outcomes. The variant is then the unchanged one.
  std::shared_ptr<const Trial> trial;

  bool trains() const { return file_digest.empty() && !after; }
  std::size_t end_of_sets(const Subject& subject) const {
    return end_set.value_or(subject.sets.size());
  }
  engine::Training training(const Subject& subject) const;
  std::vector<Job> stage_jobs() const;
  /// Returns the job that gives the model before it is edited.
  Job parent() const;
  /// Names the job's instance in a store.
  std::string key(const engine::Device& device) const;
};

std::vector<Job> replicate_jobs(const Job& first, std::size_t count);

/// Returns the jobs of the unmutated subject, whose instances all commands share.
std::vector<Job> original_jobs(const Subject& subject, std::size_t count);

/// Returns the job for single-model analyses: the file's weights, or else instance 0.
Job studied_job(const Subject& subject);

/// Tells apart the instances of different data, models, recipes and numerics in a store.
std::string subject_label(const Subject& subject);

/// What running a job gave.
struct Instance {
  enum class Status : std::uint8_t { trained, diverged, crashed, timed_out, not_applicable };
  Status status = Status::trained;
  /// The reason why the instance is not trained.
  std::string reason;
  engine::LossCurve curve;
  std::string cpu;
  /// A trained instance has outcomes for each set up to the job's last. Those before Job::first_set
  /// are empty.
  std::vector<Outcomes> outcomes;
  /// How long a program ran.
  double seconds = 0;
  /// See subject_label().
  std::string subject;
  /// This is set only if the job was a metamorphic trial.
  std::shared_ptr<const Observation> observation;

  /// A failed instance is not stored, so the next run tries again.
  bool has_failed() const { return status == Status::crashed || status == Status::timed_out; }

  /// Returns NaN unless the instance was trained.
  double measure(const Metric& metric, const Subject& subject, std::size_t set) const;
};

inline Names enum_names(Instance::Status) {
  return {"trained", "diverged", "crashed", "timed_out", "not_applicable"};
}

}  // namespace deepassay
