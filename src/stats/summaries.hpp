// Samples and posteriors in the form in which results hold them.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/fields.hpp"
#include "stats/posterior.hpp"

namespace deepassay::stats {

inline Names enum_names(Likelihood) {
  return {"likely_not_killed", "inconclusive", "likely_killed"};
}

inline Names enum_names(Test) { return {"glm", "wilcoxon", "student", "paired"}; }

/// The metric of each instance of one model.
struct MetricSample {
  double mean = 0;
  double deviation = 0;
  std::vector<double> values;

  static MetricSample of(std::span<const double> values);

  void declare(Fields& fields);
};

struct PosteriorSummary {
  double mean = 0;
  double variance = 0;
  std::array<double, 2> interval{};
  std::optional<double> mode;
  std::optional<std::array<double, 2>> shortest_interval;
  double alpha = 1;
  double beta = 1;
  double h0 = 0;
  double h1 = 0;
  double ratio = 1;
  Likelihood verdict = Likelihood::inconclusive;
  std::optional<std::string> evidence;

  static PosteriorSummary of(const Posterior& posterior, const RatioBands& bands);

  void declare(Fields& fields);
};

}  // namespace deepassay::stats
