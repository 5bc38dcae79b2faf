#include "methods/diagnosis/proof.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "stats/describe.hpp"
#include "stats/distributions.hpp"

namespace deepassay::diagnosis {
namespace {

/// Each seed of a confirmation has a training with the fix and one without.
constexpr std::size_t usual_seeds = 5;
constexpr std::size_t fewest_seeds = 3;
/// An unclear gain gets as many seeds again. By Pocock's rule, two looks at this level confirm
/// at most 5% of the fixes that gain nothing.
constexpr double significance = 0.03;
constexpr double promising = 0.25;
/// No failed training counts as more than this many times as bad as a guess.
constexpr double worst_error = 2;

FixTrials paired_trials(const Remedies& remedies, std::uint64_t seed, std::size_t seeds) {
  FixTrials trials;
  for (std::uint64_t fresh = seed + 1; fresh <= seed + seeds; ++fresh)
    trials.insert(trials.end(), {{{}, fresh}, {remedies, fresh}});
  return trials;
}

/// The mean has no value if one of the trainings diverged.
std::optional<double> mean_value(const std::vector<SetScore>& scores) {
  std::vector<double> values;
  for (const SetScore& score : scores) {
    if (!score.value) return std::nullopt;
    values.push_back(*score.value);
  }
  return stats::mean(values);
}

double one_sided_p(const std::vector<double>& gains) {
  const auto count = static_cast<double>(gains.size());
  const double mean = stats::mean(gains);
  const double variance = stats::sample_variance(gains);
  if (variance == 0) return mean > 0 ? 0 : 1;
  return stats::student_cdf(-mean / std::sqrt(variance / count), count - 1);
}

Confirmation compare(TrialBudget& budget, const FixTrials& trials) {
  const TrialScores scores = budget.train(trials);
  std::vector<SetScore> before;
  std::vector<SetScore> after;
  std::vector<double> gains;
  std::vector<double> errors;
  std::vector<double> training_errors;
  for (std::size_t i = 0; i < scores.size(); i += 2) {
    const std::optional<Scores>& unchanged = scores[i];
    const std::optional<Scores>& fixed = scores[i + 1];
    if (!unchanged || !fixed) continue;
    before.push_back(unchanged->for_reporting());
    after.push_back(fixed->for_reporting());
    const double error = std::min(after.back().error, worst_error);
    gains.push_back(std::min(before.back().error, worst_error) - error);
    errors.push_back(error);
    training_errors.push_back(fixed->train.value_or(after.back()).error);
  }
  Confirmation result{{.description = describe_fix(trials.back().remedies)}};
  if (gains.size() < fewest_seeds) {
    result.fix.obstacle =
        budget.seconds_left() > 0 ? "too few of its trainings finished" : "the --budget ran out";
    return result;
  }
  const double p = one_sided_p(gains);
  result.error = stats::mean(errors);
  // On held-out rows of another range, even a good model may lose to their own mean. Its training
  // rows then count, but only if it gains much, since it may merely know those by heart.
  constexpr double large_gain = 0.25;
  if (stats::mean(gains) > large_gain)
    result.error = std::min(result.error, stats::mean(training_errors));
  result.fix = {.description = result.fix.description,
                .before = mean_value(before),
                .after = mean_value(after),
                // A change that only keeps a model from diverging has not mended it.
                .confirmed = p < significance && result.error < 1,
                .seeds = gains.size(),
                .p = p,
                .trainer = budget.uses_faster(trials) ? "engine" : "script"};
  return result;
}

/// Returns the trials of as many of these seeds as the budget allows.
FixTrials affordable(const TrialBudget& budget, FixTrials trials) {
  while (!trials.empty() && budget.seconds_for(trials) > budget.seconds_left())
    trials.resize(trials.size() - 2);
  return trials;
}

}  // namespace

std::string describe_fix(const Remedies& remedies) {
  Names descriptions;
  for (const Remedy& remedy : remedies) descriptions.push_back(remedy.description);
  // A description may have an "and" of its own.
  if (descriptions.size() > 1) descriptions.back().insert(0, "and ");
  return fmt::format("{}", fmt::join(descriptions, ", "));
}

double seconds_to_confirm(const TrialBudget& budget, const Remedies& remedies, std::uint64_t seed) {
  return budget.seconds_for(paired_trials(remedies, seed, fewest_seeds));
}

Confirmation confirm_fix(TrialBudget& budget, const Remedies& remedies, std::uint64_t seed) {
  const FixTrials first = affordable(budget, paired_trials(remedies, seed, usual_seeds));
  if (first.size() < 2 * fewest_seeds) {
    const double lacking = seconds_to_confirm(budget, remedies, seed) - budget.seconds_left();
    return {{.description = describe_fix(remedies),
             .obstacle = fmt::format("it needs about {} more of --budget",
                                     format_duration(std::ceil(lacking)))}};
  }
  Confirmation result = compare(budget, first);
  if (result.fix.confirmed || result.fix.p.value_or(1) > promising || result.error >= 1)
    return result;
  const FixTrials more = affordable(budget, paired_trials(remedies, seed, first.size()));
  return more.size() > first.size() ? compare(budget, more) : result;
}

}  // namespace deepassay::diagnosis
