// Tells from the spread of healthy runs how bad a measure may get by chance.
#pragma once

#include <optional>

#include "core/fields.hpp"
#include "methods/assertions/measures.hpp"

namespace deepassay::assertions {

struct Limit {
  /// A run is worse if it is beyond this value.
  double value = 0;
  /// These are the least and the largest value of a healthy run.
  std::array<double, 2> healthy{};
};

/// These are indexed by family and part. A measure without a limit is not asserted.
using Limits = std::vector<std::vector<std::optional<Limit>>>;

/// A measure in which a mutant's instances are significantly worse than the healthy runs.
struct Notice {
  std::string measure;
  double healthy = 0;
  double mutant = 0;
  double p = 1;

  void declare(Fields& fields);
};

/// The values of one family in the healthy runs, on the scale on which they are about normal.
class HealthySpread {
 public:
  /// It needs two or more runs, and refers to the family, which is number `index` in them.
  HealthySpread(const Family& family, std::size_t index, std::span<const Measured> runs);

  /// Returns limits of which a new healthy run breaks any with about this probability.
  std::vector<std::optional<Limit>> limits(double false_alarms) const;
  /// Adds those whose p, corrected for all measures of the exam, is below 0.05.
  void add_notices(std::span<const Measured> mutant, std::vector<Notice>& notices) const;

 private:
  struct Part {
    std::size_t index = 0;
    std::vector<double> values;
    std::vector<double> scaled;
    double mean = 0;
    double variance = 0;
  };

  double scaled(double value, std::size_t part) const;
  double unscaled(double value, std::size_t part) const;
  double offset(std::size_t part) const;
  double deviation(double variance, double freedom) const;
  double critical_distance(double false_alarms) const;

  const Family& family_;
  std::size_t index_;
  double runs_;
  /// Parts that some healthy run lacks are left out.
  std::vector<Part> parts_;
  double mean_error_ = 0;
  bool has_negative_errors_ = false;
  double pooled_variance_ = 0;
  /// The pooled variance counts as this many further runs of each part.
  double borrowed_ = 0;
};

std::vector<HealthySpread> spreads_of(std::span<const Family> families,
                                      std::span<const Measured> healthy);

/// A healthy run breaks any of them with at most this probability, in about nine campaigns of ten.
Limits limits_for(std::span<const Family> families, std::span<const HealthySpread> spreads,
                  double false_alarms);

/// Returns the measures that tell these runs from the healthy ones, the clearest first.
std::vector<Notice> notices_of(std::span<const HealthySpread> spreads,
                               std::span<const Measured> mutant);

}  // namespace deepassay::assertions
