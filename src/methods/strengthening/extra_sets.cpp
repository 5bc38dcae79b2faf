#include "methods/strengthening/extra_sets.hpp"

#include <cmath>

#include "core/error.hpp"
#include "methods/mutation/per_input.hpp"

namespace deepassay::strengthening {
namespace {

void append(auto& all, const auto& more) { all.insert(all.end(), more.begin(), more.end()); }

}  // namespace

ExtraSetEvaluator::ExtraSetEvaluator(const mutation::Plan& plan, Runner& runner,
                                     const std::vector<DatasetPtr>& sets,
                                     std::vector<std::vector<Job>> groups, const std::string& stage)
    : runner_(runner),
      subject_(plan.subject()),
      first_set_(subject_.sets.size()),
      groups_(std::move(groups)) {
  for (const DatasetPtr& data : sets)
    subject_.sets.push_back({fmt::format("asked {}", subject_.sets.size()), data});
  std::vector<Job> jobs;
  for (std::vector<Job>& group : groups_) {
    for (Job& job : group) job.first_set = first_set_;
    append(jobs, group);
  }
  runner_.run(subject_, jobs, stage, [](std::size_t, const Instance& instance) {
    if (instance.status == Instance::Status::trained ||
        instance.status == Instance::Status::diverged)
      return;
    throw RunError("an instance {} ({}); the same command tries again", enum_name(instance.status),
                   instance.reason);
  });
}

void ExtraSetEvaluator::revisit(std::size_t first, std::size_t end,
                                const GroupConsumer& consume) const {
  runner_.revisit(subject_, std::span(groups_).subspan(first, end - first),
                  [&](std::size_t index, const std::vector<Instance>& instances) {
                    consume(first + index, instances);
                  });
}

InputScores ExtraSetEvaluator::input_scores(const std::vector<Instance>& instances,
                                            std::size_t set) const {
  InputScores all;
  for (const Instance& instance : instances) {
    all.push_back(mutation::input_outcomes(subject_, {.source = first_set_ + set}, instance));
    if (!subject_.task.has_error_threshold()) continue;
    for (double& error : all.back()) error = -error;
  }
  return all;
}

std::vector<double> ExtraSetEvaluator::metric_values(const std::vector<Instance>& instances,
                                                     const std::vector<std::size_t>& sets) const {
  std::vector<float> targets;
  for (const std::size_t set : sets)
    append(targets, subject_.sets[first_set_ + set].data->targets());
  std::vector<double> values(instances.size(), NAN);
  for (std::size_t i = 0; i < instances.size(); ++i) {
    if (instances[i].status != Instance::Status::trained) continue;
    Outcomes all;
    for (const std::size_t set : sets) all.append(instances[i].outcomes[first_set_ + set]);
    values[i] = subject_.metric.of(subject_.task, targets, all);
  }
  return values;
}

std::vector<Job> instances_of(const mutation::Plan& plan, const mutation::Mutant* mutant,
                              InstanceRole role) {
  // The step exceeds the most instances that a campaign may have, so roles share no replicate.
  const std::size_t first = 1'000'000 * static_cast<std::size_t>(role);
  std::vector<Job> jobs = plan.original_jobs(plan.settings().instances);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    jobs[i].replicate = first + i;
    if (mutant != nullptr) jobs[i] = plan.job(*mutant, first + i);
  }
  return jobs;
}

}  // namespace deepassay::strengthening
