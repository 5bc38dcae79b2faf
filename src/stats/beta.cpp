#include "stats/beta.hpp"

#include <algorithm>
#include <boost/math/tools/minima.hpp>
#include <cmath>

#include "stats/distributions.hpp"

namespace deepassay::stats {
namespace {

/// A 95% credible interval leaves this much probability outside.
constexpr double tail_mass = 0.05;

/// The sum of squares at one guess, with the normal equations for a step from there.
struct Misfit {
  double squares = 0;
  double alpha_alpha = 0;
  double alpha_beta = 0;
  double beta_beta = 0;
  double alpha_slope = 0;
  double beta_slope = 0;

  /// One step of the Levenberg-Marquardt method.
  Beta step(const Beta& from, double damping) const {
    const double first = alpha_alpha * (1 + damping);
    const double second = beta_beta * (1 + damping);
    const double determinant = (first * second) - (alpha_beta * alpha_beta);
    return {from.alpha - (((second * alpha_slope) - (alpha_beta * beta_slope)) / determinant),
            from.beta - (((first * beta_slope) - (alpha_beta * alpha_slope)) / determinant)};
  }
};

struct FitPoint {
  double log_x;
  double log_rest;
  double target;
};

Misfit misfit_of(const Beta& guess, const std::vector<FitPoint>& points) {
  const double scale = log_beta(guess.alpha, guess.beta);
  const double both = digamma(guess.alpha + guess.beta);
  const double alpha_offset = both - digamma(guess.alpha);
  const double beta_offset = both - digamma(guess.beta);
  Misfit misfit;
  for (const auto& [log_x, log_rest, target] : points) {
    const double density =
        std::exp(((guess.alpha - 1) * log_x) + ((guess.beta - 1) * log_rest) - scale);
    const double by_alpha = density * (log_x + alpha_offset);
    const double by_beta = density * (log_rest + beta_offset);
    misfit.squares += (density - target) * (density - target);
    misfit.alpha_alpha += by_alpha * by_alpha;
    misfit.alpha_beta += by_alpha * by_beta;
    misfit.beta_beta += by_beta * by_beta;
    misfit.alpha_slope += by_alpha * (density - target);
    misfit.beta_slope += by_beta * (density - target);
  }
  return misfit;
}

}  // namespace

Beta Beta::from_moments(double mean, double variance) {
  const double weight = (mean * (1 - mean) / variance) - 1;
  return {mean * weight, (1 - mean) * weight};
}

std::vector<double> Beta::densities(std::span<const double> points) const {
  const double scale = log_beta(alpha, beta);
  std::vector<double> values;
  values.reserve(points.size());
  for (const double x : points)
    values.push_back(std::exp(((alpha - 1) * std::log(x)) + ((beta - 1) * std::log1p(-x)) - scale));
  return values;
}

Interval Beta::normal_interval() const {
  const double half = deviations_for_95 * std::sqrt(variance());
  return {std::max(0.0, mean() - half), std::min(1.0, mean() + half)};
}

std::optional<double> Beta::mode() const {
  if (alpha > 1 && beta > 1) return (alpha - 1) / (alpha + beta - 2);
  if (alpha > 1 || beta > 1) return alpha > 1 ? 1 : 0;
  return alpha == 1 && beta == 1 ? std::optional(0.5) : std::nullopt;
}

std::optional<Interval> Beta::shortest_interval() const {
  const std::optional<double> peak = mode();
  if (!peak) return std::nullopt;
  const auto leaving_below = [&](double mass) {
    return Interval{beta_quantile(alpha, beta, mass),
                    beta_quantile(alpha, beta, std::min(1.0, 1 - tail_mass + mass))};
  };
  if (alpha <= 1 || beta <= 1) return leaving_below(*peak * tail_mass);
  const auto width = [&](double mass) {
    const Interval interval = leaving_below(mass);
    return interval.high - interval.low;
  };
  // Brent's method can locate a minimum to only half of a double's 53 bits.
  return leaving_below(boost::math::tools::brent_find_minima(width, 0.0, tail_mass, 26).first);
}

double hellinger_distance(const Beta& first, const Beta& second) {
  const double log_overlap =
      log_beta((first.alpha + second.alpha) / 2, (first.beta + second.beta) / 2) -
      ((log_beta(first.alpha, first.beta) + log_beta(second.alpha, second.beta)) / 2);
  // Closer to 0 than this, the two distributions differ only by rounding error.
  return log_overlap > -1e-12 ? 0 : std::sqrt(-std::expm1(log_overlap));
}

Beta fit_densities(std::span<const double> points, std::span<const double> targets, Beta start) {
  std::vector<FitPoint> grid;
  grid.reserve(points.size());
  for (std::size_t i = 0; i < points.size(); ++i)
    grid.push_back({std::log(points[i]), std::log1p(-points[i]), targets[i]});
  Beta best = start;
  Misfit at_best = misfit_of(best, grid);
  // The limits only end a fit that stalls; normally it stops when the gain is at rounding level.
  double damping = 1e-3;
  for (int trial = 0; trial < 2000 && damping < 1e12; ++trial) {
    const Beta next = at_best.step(best, damping);
    const bool allowed = next.alpha > 0 && next.beta > 0 && std::isfinite(next.alpha + next.beta);
    const Misfit at_next = allowed ? misfit_of(next, grid) : at_best;
    if (!(at_next.squares < at_best.squares)) {
      damping *= 4;
      continue;
    }
    const bool settled = at_next.squares > at_best.squares * (1 - 1e-13);
    best = next;
    at_best = at_next;
    damping /= 3;
    if (settled) break;
  }
  return best;
}

}  // namespace deepassay::stats
