#include "training/engine_copy/spread.hpp"

#include <algorithm>
#include <cmath>

#include "stats/describe.hpp"
#include "stats/distributions.hpp"

namespace deepassay {
namespace {

/// The metric and the loss are both tested, so each gets half of a 1% false rejection rate.
constexpr double miss_rate = 0.005;
/// An error within 1% of the mean always passes, however alike the instances are.
constexpr double relative_resolution = 0.01;

/// The interval is found on a log scale, because losses and errors have a long right tail.
std::pair<double, double> range_of_errors(std::vector<double> values) {
  // This offset keeps the logarithm finite for an error of 0.
  constexpr double negligible = 1e-6;
  for (double& value : values) value = std::log(std::abs(value) + negligible);
  const auto [lowest, highest] = expected_range(values, relative_resolution);
  return {std::exp(lowest) - negligible, std::exp(highest) - negligible};
}

}  // namespace

std::pair<double, double> expected_range(std::span<const double> values, double resolution) {
  const auto count = static_cast<double>(values.size());
  const double deviation = std::sqrt(stats::sample_variance(values) * (1 + (1 / count)));
  const double reach =
      std::max(resolution, stats::student_critical(miss_rate, count - 1) * deviation);
  return {stats::mean(values) - reach, stats::mean(values) + reach};
}

std::vector<Spread> measure_spread(const Subject& subject, Runner& runner) {
  const std::vector<Metric> metrics{subject.metric, Metric{"loss"}};
  const std::vector<Job> jobs = original_jobs(subject, spread_instances);
  std::vector<std::vector<double>> values(metrics.size(), std::vector<double>(jobs.size()));
  runner.run(subject, jobs, "checking the engine's copy",
             [&](std::size_t index, const Instance& instance) {
               if (instance.has_failed())
                 throw RunError("the engine's copy of the script crashed: {}", instance.reason);
               for (std::size_t i = 0; i < metrics.size(); ++i)
                 values[i][index] = instance.measure(metrics[i], subject, Subject::test_index);
             });
  const Outcomes own =
      engine::evaluate({subject.graph, subject.file_weights, subject.task, subject.recipe.loss},
                       DataView::of(subject.test()), {});
  std::vector<Spread> spreads;
  for (std::size_t i = 0; i < metrics.size(); ++i) {
    const double script = metrics[i].of(subject.task, subject.test()->targets(), own);
    if (!stats::all_finite(values[i]))
      throw InputError("some of its trainings diverge on our engine");
    const double two_rows = 2 / static_cast<double>(subject.test()->rows());
    const auto [lowest, highest] = metrics[i].type().lower_is_better
                                       ? range_of_errors(values[i])
                                       : expected_range(values[i], two_rows);
    spreads.push_back({metrics[i].label(subject.task), script, lowest, highest});
  }
  return spreads;
}

}  // namespace deepassay
