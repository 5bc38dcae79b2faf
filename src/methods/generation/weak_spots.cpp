#include "methods/generation/weak_spots.hpp"

#include <algorithm>
#include <cmath>

#include "methods/generation/labels/review.hpp"
#include "methods/generation/slices/evidence.hpp"

namespace deepassay::generation {
namespace {

/// Further instances would hardly change an answer, and each must be read.
constexpr std::size_t most_asked_instances = 20;

/// A program evaluates all of its sets in one run, so nothing would be saved by asking for one.
Job on_one_set(Job job, const Subject& subject, std::size_t set) {
  if (!capabilities_of(subject).gives_model) return job;
  job.first_set = set;
  job.end_set = set + 1;
  return job;
}

std::vector<Job> instance_jobs(const Subject& subject, std::size_t set, std::size_t count) {
  return replicate_jobs(on_one_set(original_jobs(subject, 1)[0], subject, set), count);
}

}  // namespace

Outcomes studied_outcomes(const Context& context, std::size_t set) {
  const Subject& subject = context.subject();
  const Job job = on_one_set(studied_job(subject), subject, set);
  Outcomes outcomes;
  context.runner().run(subject, {&job, 1}, job.trains() ? "training" : "scoring",
                       [&](std::size_t, Instance instance) {
                         if (instance.status != Instance::Status::trained) {
                           throw RunError("the model {} in training ({}); see 'deepassay train'",
                                          enum_name(instance.status), instance.reason);
                         }
                         outcomes = std::move(instance.outcomes.at(set));
                       });
  return outcomes;
}

std::size_t stored_instances(const Context& context, std::size_t set) {
  if (!context.subject().has_training_set) return 0;
  const Trainer& trainer = context.trainer();
  const std::vector<Job> jobs = instance_jobs(context.subject(), set, most_asked_instances);
  const auto is_stored = [&](const Job& job) {
    return trainer.can_skip_training(job) || trainer.recall(job);
  };
  return std::ranges::find_if_not(jobs, is_stored) - jobs.begin();
}

void add_weak_spots(const Context& context, const MappedSet& mapped, const Outcomes& studied,
                    std::size_t least_instances, MapResult& result) {
  const Subject& subject = context.subject();
  const std::size_t set = mapped.settings().set;
  const Path& out_folder = context.options().out_folder;
  const SlicedSet sliced(mapped);
  const RowExamples examples(mapped.measured, sliced.features);
  result.has_slices = true;
  result.slices = summarise_slices(sliced, examples, out_folder);
  result.score = subject.metric.of(subject.task, subject.sets[set].data->targets(), studied);
  result.can_generate =
      mapped.measured.domain != nullptr && capabilities_of(subject).answers_inputs;
  result.project_flags = context.project_flags();
  result.can_train = subject.has_training_set;

  const std::vector<Job> jobs =
      instance_jobs(subject, set, std::max(least_instances, stored_instances(context, set)));
  result.instance_scores.assign(jobs.size(), std::nan(""));
  Consensus consensus(subject.task);
  const auto ask = [&](std::size_t index, const Instance& instance) {
    if (instance.status != Instance::Status::trained || !instance.outcomes.at(set).finite) return;
    const Outcomes& outcomes = instance.outcomes[set];
    result.instance_scores[index] = instance.measure(subject.metric, subject, set);
    if (subject.task.is_classification()) consensus.add(outcomes);
    if (index == 0 && subject.file_digest.empty()) return;
    for (std::size_t i = 0; i < sliced.slices.size(); ++i) {
      ++result.slices[i].other_trainings;
      if (sliced.contrast(sliced.slices[i], outcomes).is_clearly_worse())
        ++result.slices[i].weak_in;
    }
  };
  // The studied model alone is not read a second time.
  if (jobs.size() == 1 && subject.file_digest.empty()) {
    result.instance_scores = {*result.score};
  } else if (!jobs.empty()) {
    context.runner().run(subject, jobs, "instances", ask);
  }
  if (consensus.trainings() >= 2)
    review_labels(mapped, studied, consensus, examples, out_folder, result);
}

}  // namespace deepassay::generation
