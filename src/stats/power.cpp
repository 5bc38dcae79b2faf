#include "stats/power.hpp"

#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/distributions/non_central_f.hpp>

#include "stats/kill.hpp"

namespace deepassay::stats {

double power(double effect_size, int instances) {
  const double noncentrality = instances * effect_size * effect_size / 2;
  // Above this noncentrality the power rounds to 1 for any size, and the series converges slowly.
  if (noncentrality > 1e4) return 1;
  const double freedom = (2.0 * instances) - 2;
  const double critical = quantile(boost::math::fisher_f(1, freedom), 1 - significance_level);
  // Boost's complement is wrong at a noncentrality of exactly 0, so it is not used.
  return 1 - cdf(boost::math::non_central_f(1, freedom, noncentrality), critical);
}

double deepcrime_power(double effect_size, int instances) {
  return power(2 * effect_size, instances);
}

}  // namespace deepassay::stats
