#include "training/job.hpp"

#include <fmt/format.h>

#include <limits>

#include "core/hash.hpp"
#include "training/trials/trial.hpp"

namespace deepassay {

engine::Training Job::training(const Subject& subject) const {
  engine::Training wanted = variant->training(subject, stream.child(replicate));
  wanted.replicate = replicate;
  // Only the originals' curves are ever shown.
  if (!original && !variant->recipe.watches_validation()) wanted.validation.reset();
  return wanted;
}

std::vector<Job> Job::stage_jobs() const {
  std::vector<Job> jobs;
  jobs.reserve(stages.size());
  for (const std::shared_ptr<const Variant>& stage : stages)
    jobs.push_back({stage, stream, replicate});
  return jobs;
}

Job Job::parent() const {
  Job job = *this;
  job.after.reset();
  return job;
}

std::string Job::key(const engine::Device& device) const {
  if (trial) return trial->key;
  if (after) {
    return digest_of(fmt::format("{} edited {} {} {}", parent().key(device), model_edit_version,
                                 to_text(describe_edit(*after->edit)), after->stream.key()));
  }
  const std::string start = file_digest.empty()
                                ? fmt::format("fresh {} {}", stream.key(), replicate)
                                : "file " + file_digest;
  return digest_of(
      fmt::format("{} {} {} {}", variant->digest, start, device.kind(), engine::numerics_version));
}

std::vector<Job> replicate_jobs(const Job& first, std::size_t count) {
  std::vector<Job> jobs(count, first);
  for (std::size_t i = 0; i < count; ++i) jobs[i].replicate = i;
  return jobs;
}

std::vector<Job> original_jobs(const Subject& subject, std::size_t count) {
  return replicate_jobs({.variant = std::make_shared<Variant>(Variant::of(subject, {})),
                         .stream = Stream(subject.seed).child("original"),
                         .original = true},
                        count);
}

Job studied_job(const Subject& subject) {
  Job job = original_jobs(subject, 1)[0];
  job.file_digest = subject.file_digest;
  return job;
}

std::string subject_label(const Subject& subject) {
  return digest_of(fmt::format("{} {}", Variant::of(subject, {}).digest, engine::numerics_version))
      .substr(0, 12);
}

double Instance::measure(const Metric& metric, const Subject& own_subject, std::size_t set) const {
  if (status != Status::trained) return std::numeric_limits<double>::quiet_NaN();
  return metric.of(own_subject.task, own_subject.sets[set].data->targets(), outcomes[set]);
}

}  // namespace deepassay
