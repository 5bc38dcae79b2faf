#include "stats/summaries.hpp"

#include <cmath>

#include "stats/describe.hpp"

namespace deepassay::stats {

MetricSample MetricSample::of(std::span<const double> values) {
  return {stats::mean(values), std::sqrt(sample_variance(values)), {values.begin(), values.end()}};
}

void MetricSample::declare(Fields& fields) {
  fields("mean", mean, "The mean of the metric over the instances");
  fields("deviation", deviation, "Its sample standard deviation");
  fields("values", values, "The metric of each instance");
}

PosteriorSummary PosteriorSummary::of(const Posterior& posterior, const RatioBands& bands) {
  const Beta& fit = posterior.fit;
  const Interval normal = fit.normal_interval();
  PosteriorSummary summary{.mean = fit.mean(),
                           .variance = fit.variance(),
                           .interval = {normal.low, normal.high},
                           .mode = fit.mode(),
                           .alpha = fit.alpha,
                           .beta = fit.beta,
                           .h0 = posterior.never_distance,
                           .h1 = posterior.always_distance,
                           .ratio = posterior.ratio(),
                           .verdict = posterior.verdict(bands)};
  if (const std::optional<Interval> shortest = fit.shortest_interval())
    summary.shortest_interval = {shortest->low, shortest->high};
  if (summary.verdict == bands.verdict(summary.ratio))
    summary.evidence = bands.evidence(summary.ratio);
  return summary;
}

void PosteriorSummary::declare(Fields& fields) {
  fields("mean", mean, "The probability of a kill if everything is trained again");
  fields("variance", variance, "The posterior's variance");
  fields("interval", interval, "The mean ± 1.96 deviations, within 0 and 1");
  fields("mode", mode, "Null for a posterior that is shaped like a U");
  fields("shortest_interval", shortest_interval, "The shortest 95% interval; null for a U shape");
  fields("alpha", alpha, "The first parameter of the fitted beta distribution");
  fields("beta", beta, "Its second parameter");
  fields("h0", h0, "Hellinger's distance to the posterior of a mutant that is never killed");
  fields("h1", h1, "The same for a mutant that is always killed");
  fields("ratio", ratio, "h0 divided by h1");
  fields("verdict", verdict, "What the ratio means by the bands");
  fields("evidence", evidence, "How strong the ratio is, if the bands have a scale");
}

}  // namespace deepassay::stats
