#include "methods/mutation/budget.hpp"

#include <algorithm>
#include <cmath>

namespace deepassay::mutation {
namespace {

/// Says what so many trainings go to, in the order in which a campaign trains.
std::string purchase_words(const Plan& plan, std::size_t trainings) {
  const std::size_t originals = plan.settings().pool_size();
  const auto mutants = static_cast<std::size_t>(std::ranges::count_if(
      plan.mutants(), [&](const Mutant& own) { return plan.trains(own) && !own.after_training; }));
  if (trainings <= originals)
    return fmt::format("only originals, since {} of those come before any mutant", originals);
  const std::string start = "the " + count_of(originals, "original");
  if (trainings < originals + mutants)
    return fmt::format("{}, and one run each of {} of the {} mutants", start, trainings - originals,
                       mutants);
  return fmt::format("{}, one of each of {}, and {} more, first where a verdict is open", start,
                     count_of(mutants, "mutant"), trainings - originals - mutants);
}

}  // namespace

std::vector<Job> grid_jobs(const Plan& plan) {
  const std::size_t count = plan.settings().pool_size();
  std::vector<Job> jobs = plan.original_jobs(count);
  std::ranges::copy(plan.jobs(plan.control(), count), std::back_inserter(jobs));
  for (const Mutant& mutant : plan.mutants())
    std::ranges::copy(plan.jobs(mutant, count), std::back_inserter(jobs));
  return jobs;
}

Budget::Budget(Plan& plan, std::optional<double> least_k_score)
    : plan_(plan),
      least_k_score_(least_k_score),
      seconds_(std::min(plan.settings().budget.value_or(INFINITY), seconds_to_deadline())),
      deadline_(std::in_place, seconds_),
      instances_left_(plan.settings().max_instances) {}

bool Budget::applies_to(const Plan& plan) {
  const Settings& settings = plan.settings();
  return !settings.quick &&
         (settings.budget || settings.max_instances || std::isfinite(seconds_to_deadline()));
}

std::string Budget::foresee(const Trainer& trainer, Runner& runner) {
  // Estimates from a few timed steps can be wrong by a factor of two or three.
  constexpr double safe_factor = 4;
  std::vector<Job> jobs = grid_jobs(plan_);
  std::erase_if(jobs, [](const Job& job) { return !job.trains(); });
  const std::size_t all = jobs.size();
  const std::size_t most = std::min(instances_left_.value_or(all), all);
  const auto missing = static_cast<std::size_t>(
      std::ranges::count_if(jobs, [&](const Job& job) { return !trainer.has_instance(job); }));
  const std::size_t stored = all - missing;
  double seconds = 0;
  if (missing > 0 && std::isfinite(seconds_)) {
    // Timing every mutant would itself use up a small budget, so each counts as a new original.
    jobs[0].stream = jobs[0].stream.child("estimate");
    seconds = runner.estimate(plan_.subject(), replicate_jobs(jobs[0], missing)).seconds;
  }
  const double left = std::max(seconds_to_deadline(), 0.0);
  is_tight_ = most < all || (least_k_score_ && missing > 0) || safe_factor * seconds > left;
  if (missing == 0) return "";
  const double share = seconds > left ? left / seconds : 1;
  const std::size_t in_time =
      stored + static_cast<std::size_t>(share * static_cast<double>(missing));
  const std::string whole = fmt::format("the campaign's {}", count_of(all, "training"));
  if (std::min(most, in_time) == all) {
    return fmt::format("The budget should cover {}{}.", whole,
                       std::isfinite(seconds_) ? ", in about " + format_duration(seconds) : "");
  }
  return fmt::format(
      "The budget buys {}{} of {}{}: {}.", in_time < most ? "about " : "", std::min(most, in_time),
      whole,
      stored > 0 && in_time < most ? fmt::format(", counting the {} that are stored", stored) : "",
      purchase_words(plan_, std::min(most, in_time)));
}

std::size_t Budget::take(std::size_t wanted) {
  if (!instances_left_) return wanted;
  const std::size_t allowed = std::min(wanted, *instances_left_);
  *instances_left_ -= allowed;
  return allowed;
}

void Budget::end(std::optional<std::size_t> originals) {
  if (is_stop_requested()) throw Interrupted();
  lift();
  is_spent_ = true;
  plan_.cut_short(std::min(originals.value_or(max_instances), plan_.settings().instances));
}

void Budget::lift() { deadline_.emplace(INFINITY); }

}  // namespace deepassay::mutation
