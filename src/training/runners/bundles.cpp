#include "training/runners/bundles.hpp"

#include <algorithm>
#include <map>

#include "training/trials/trial.hpp"

namespace deepassay {
namespace {

double cost_of(const Subject& subject, std::span<const Job> jobs,
               std::span<const std::size_t> indices) {
  double trained = 0;
  double evaluated = 0;
  for (const std::size_t index : indices) {
    const Job& job = jobs[index];
    if (job.trains()) {
      trained = std::max(trained, static_cast<double>(job.variant->recipe.epochs) *
                                      static_cast<double>(job.variant->trained_rows(subject)) *
                                      (job.trial ? job.trial->work : 1));
    }
    for (std::size_t set = job.first_set; set < job.end_of_sets(subject); ++set)
      evaluated += static_cast<double>(subject.sets[set].data->rows());
  }
  // A row costs about three times as much to train on as to evaluate.
  return 1 + (3 * trained) + evaluated;
}

}  // namespace

std::vector<Job> Bundle::jobs_from(std::span<const Job> all) const {
  std::vector<Job> jobs;
  jobs.reserve(indices.size());
  for (const std::size_t index : indices) jobs.push_back(all[index]);
  return jobs;
}

std::vector<Bundle> bundle_jobs(const Trainer& trainer, std::span<const Job> jobs,
                                std::span<const std::size_t> indices) {
  std::vector<Bundle> bundles;
  std::map<std::string, std::size_t> places;
  for (const std::size_t index : indices) {
    const auto [place, is_new] = places.emplace(trainer.bundle_name(jobs[index]), bundles.size());
    if (is_new) bundles.push_back({place->first});
    bundles[place->second].indices.push_back(index);
  }
  for (Bundle& bundle : bundles) bundle.cost = cost_of(trainer.subject(), jobs, bundle.indices);
  return bundles;
}

}  // namespace deepassay
