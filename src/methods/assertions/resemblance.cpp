// A real fault has a strength that the campaign did not train, so an operator's mutants must be
// joined into a curve through the space of symptoms. Two or three points are too few for that. But
// most faults merely hold the training back, and so their curves bend alike. A Gaussian process
// over the loss therefore models each curve as one that all share, plus the operator's own part.
#include "methods/assertions/resemblance.hpp"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "stats/describe.hpp"

namespace deepassay::assertions {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr std::size_t most_named = 3;
/// Faults are named only if the symptoms lie within this many deviations of the likeliest one.
constexpr double farthest = 3;
constexpr double least_probability = 1e-4;

VectorXd vector_of(const Symptoms& values) {
  return Eigen::Map<const VectorXd>(values.data(), std::ssize(values));
}

Symptoms rounded(const VectorXd& values, int decimals) {
  Symptoms all;
  for (const double value : values) all.push_back(stats::round_decimals(value, decimals) + 0.0);
  return all;
}

/// Gives the symptoms in deviations of the healthy runs.
VectorXd standardized(const SymptomScale& scale, const Symptoms& run) {
  return VectorXd::NullaryExpr(std::ssize(run), [&](Index i) {
    const bool is_used = scale.deviations[i] > 0 && std::isfinite(run[i]);
    return is_used ? (run[i] - scale.means[i]) / scale.deviations[i] : 0;
  });
}

MatrixXd correlation_matrix(const SymptomScale& scale) {
  // The correlations come from few runs, so they are drawn a little towards none.
  constexpr double trust = 0.9;
  const Index count = std::ssize(scale.means);
  MatrixXd matrix = MatrixXd::Identity(count, count);
  auto next = scale.correlations.begin();
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < i; ++j) matrix(i, j) = matrix(j, i) = trust * *next++;
  }
  return matrix;
}

bool has_strength(const KnownFault& fault) {
  return fault.value && std::holds_alternative<double>(*fault.value);
}

/// What a fault's symptoms should be at one strength.
struct Expectation {
  const KnownFault* nearest = nullptr;
  VectorXd mean;
  /// This is the variance of that mean, beyond that of single runs.
  double doubt = 0;
};

class FaultCurves {
 public:
  explicit FaultCurves(std::span<const KnownFault> faults) {
    std::map<std::string, std::size_t> numbers;
    for (const KnownFault& fault : faults) {
      if (fault.symptoms.empty()) continue;
      const std::string& name = has_strength(fault) ? fault.operator_name : fault.id;
      curve_of_.push_back(numbers.emplace(name, numbers.size()).first->second);
      faults_.push_back(&fault);
    }
    own_scales_.assign(numbers.size(), least_own_scale);
    if (faults_.empty()) return;
    means_.resize(std::ssize(faults_), std::ssize(faults_[0]->symptoms));
    for (Index i = 0; i < means_.rows(); ++i) means_.row(i) = vector_of(faults_[i]->symptoms);
    // A curve that strays from the shared one gets a larger part of its own, and so pulls less.
    constexpr int rounds = 4;
    for (int round = 0; round < rounds; ++round) {
      solve();
      fit_own_scales();
    }
    solve();
  }

  std::vector<Expectation> expectations() const {
    std::vector<Expectation> all;
    for (std::size_t curve = 0; curve < own_scales_.size(); ++curve) {
      const KnownFault* first = faults_[std::ranges::find(curve_of_, curve) - curve_of_.begin()];
      if (has_strength(*first)) {
        add_along(curve, all);
      } else {
        all.push_back({first, vector_of(first->symptoms)});
      }
    }
    return all;
  }

 private:
  static constexpr double least_own_scale = 0.05;

  /// Returns the covariances of a point at this loss with all faults. Every curve starts at the
  /// healthy runs, and is smooth over about 40 of their deviations.
  VectorXd covariances(double loss, std::optional<std::size_t> curve) const {
    constexpr double length = 40;
    return VectorXd::NullaryExpr(means_.rows(), [&](Index i) {
      const double distance = std::abs(loss - means_(i, 0)) / length;
      const double own = curve == curve_of_[i] ? std::pow(own_scales_[curve_of_[i]], 2) : 0;
      return loss * means_(i, 0) * (1 + distance) * std::exp(-distance) * (1 + own);
    });
  }

  void solve() {
    constexpr double noise_of_a_mean = 0.15;
    MatrixXd all = noise_of_a_mean * MatrixXd::Identity(means_.rows(), means_.rows());
    for (Index i = 0; i < all.rows(); ++i) all.col(i) += covariances(means_(i, 0), curve_of_[i]);
    factors_.compute(all);
    weights_ = factors_.solve(means_);
  }

  void fit_own_scales() {
    // A fault within three deviations of the healthy runs says little about its curve.
    std::vector<double> lengths(own_scales_.size(), 3 * 3);
    std::vector<double> squares(own_scales_.size());
    for (Index i = 0; i < means_.rows(); ++i) {
      const VectorXd shared = weights_.transpose() * covariances(means_(i, 0), std::nullopt);
      squares[curve_of_[i]] += (means_.row(i).transpose() - shared).array().square().mean();
      lengths[curve_of_[i]] += std::pow(means_(i, 0), 2);
    }
    for (std::size_t curve = 0; curve < own_scales_.size(); ++curve)
      own_scales_[curve] = std::max(least_own_scale, std::sqrt(squares[curve] / lengths[curve]));
  }

  /// The points reach three times as far as the strongest mutant, and lie densest near health.
  void add_along(std::size_t curve, std::vector<Expectation>& all) const {
    constexpr int points = 60;
    constexpr double dense_until = 8;
    std::vector<Index> members;
    for (Index i = 0; i < means_.rows(); ++i) {
      if (curve_of_[i] == curve) members.push_back(i);
    }
    const double end = 3 * std::max(means_(members, 0).maxCoeff(), 3.0);
    for (int point = 0; point < points; ++point) {
      const double loss =
          dense_until * std::sinh(std::asinh(end / dense_until) * point / (points - 1));
      const VectorXd with_faults = covariances(loss, curve);
      const double prior = loss * loss * (1 + std::pow(own_scales_[curve], 2));
      // A mutant that is better than the healthy runs is no example of a fault.
      const Index nearest = std::ranges::min(members, {}, [&](Index member) {
        return std::pair(means_(member, 0) < 0, std::abs(means_(member, 0) - loss));
      });
      all.push_back({faults_[nearest], weights_.transpose() * with_faults,
                     std::max(0.0, prior - with_faults.dot(factors_.solve(with_faults)))});
    }
  }

  std::vector<const KnownFault*> faults_;
  std::vector<std::size_t> curve_of_;
  std::vector<double> own_scales_;
  MatrixXd means_;
  Eigen::LLT<MatrixXd> factors_;
  MatrixXd weights_;
};

struct Fit {
  const KnownFault* fault = nullptr;
  double log_density = 0;
  bool is_near = false;
};

/// Student's heavy tails keep one odd symptom from ruling a fault out.
Fit fit_of(const Expectation& expected, const MatrixXd& correlations, const VectorXd& run) {
  constexpr double freedom = 8;
  const VectorXd spread = vector_of(expected.nearest->spread);
  MatrixXd covariance = spread.asDiagonal() * correlations * spread.asDiagonal();
  covariance.diagonal().array() += expected.doubt + (expected.mean.array() / 100).square();
  const Eigen::LLT<MatrixXd> factors(covariance);
  const VectorXd gap = run - expected.mean;
  const double squares = gap.dot(factors.solve(gap));
  const auto count = static_cast<double>(run.size());
  // Far beyond the mutants a curve is so unsure that anything lies near it, unless it is also asked
  // to explain most of the symptoms.
  const double in_spreads = gap.cwiseQuotient(spread).norm() / std::sqrt(count);
  const bool explains = in_spreads < farthest || 2 * gap.norm() < run.norm();
  return {expected.nearest,
          (-(freedom + count) / 2 * std::log1p(squares / freedom)) -
              factors.matrixLLT().diagonal().array().log().sum(),
          explains && std::sqrt(squares / count) < farthest};
}

Resemblance resemblance_to(const KnownFault& fault, double probability) {
  return {fault.operator_name, fault.value, fault.id, fault.description, probability};
}

}  // namespace

void KnownFault::declare(Fields& fields) {
  fields("id", id, "The mutant's");
  fields("caught", caught, "The fraction of its runs that fail an assertion");
  fields("caught_by_metric", caught_by_metric,
         "The same for one assertion on the metric, at the same rate of false alarms");
  fields("runs", runs, "How many runs that is of. They played no part in setting the limits");
  fields("description", description, "The fault in words");
  fields("operator", operator_name, "Its name");
  fields("value", value, "A number or a word, or null if the operator takes none");
  fields("symptoms", symptoms, "Their means, in deviations of the healthy runs");
  fields("spread", spread, "Their deviations, in the same unit");
}

void SymptomScale::declare(Fields& fields) {
  pattern.declare(fields);
  fields("means", means, "Of the symptoms of healthy runs");
  fields("deviations", deviations, "Of those; 0 for one that is not used");
  fields("correlations", correlations, "Between the symptoms, below the matrix's diagonal");
}

void SymptomScale::fit(const std::vector<Symptoms>& healthy,
                       const std::vector<std::vector<Symptoms>>& runs,
                       std::vector<KnownFault>& faults) {
  const Index count = std::ssize(healthy[0]);
  for (Index i = 0; i < count; ++i) {
    std::vector<double> values;
    values.reserve(healthy.size());
    for (const Symptoms& run : healthy) values.push_back(run[i]);
    const auto lacks_it = [&](const std::vector<Symptoms>& own) {
      return std::ranges::any_of(own, [&](const Symptoms& run) { return !std::isfinite(run[i]); });
    };
    const bool is_used = !lacks_it(healthy) && std::ranges::none_of(runs, lacks_it);
    // A learner without random numbers has no spread, and needs a unit all the same.
    const double deviation = std::max(std::sqrt(stats::sample_variance(values)), 1e-3);
    means.push_back(is_used ? stats::round_decimals(stats::mean(values), 5) : 0);
    deviations.push_back(is_used ? stats::round_decimals(deviation, 5) : 0);
  }
  MatrixXd products = MatrixXd::Identity(count, count);
  for (const Symptoms& run : healthy)
    products += standardized(*this, run) * standardized(*this, run).transpose();
  for (std::size_t index = 0; index < faults.size(); ++index) {
    if (runs[index].empty()) continue;
    MatrixXd own(count, std::ssize(runs[index]));
    for (Index run = 0; run < own.cols(); ++run)
      own.col(run) = standardized(*this, runs[index][run]);
    const VectorXd mean = own.rowwise().mean();
    own.colwise() -= mean;
    // The healthy spread counts as three more runs, and a mean of few runs is unsure itself.
    const auto size = static_cast<double>(own.cols());
    const VectorXd spread = ((own.rowwise().squaredNorm().array() + 3) / (size + 2)).sqrt();
    faults[index].symptoms = rounded(mean, 1);
    faults[index].spread = rounded(spread * std::sqrt(1 + (1 / size)), 2);
    own = spread.cwiseInverse().asDiagonal() * own;
    products += own * own.transpose();
  }
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < i; ++j) {
      correlations.push_back(
          stats::round_decimals(products(i, j) / std::sqrt(products(i, i) * products(j, j)), 2));
    }
  }
}

bool SymptomScale::fits(std::size_t count, std::span<const KnownFault> faults) const {
  const auto is_whole = [&](const KnownFault& fault) {
    return fault.spread.size() == fault.symptoms.size() &&
           (fault.symptoms.empty() || fault.symptoms.size() == count);
  };
  return means.size() == count && deviations.size() == count &&
         correlations.size() == count * (count - 1) / 2 && std::ranges::all_of(faults, is_whole);
}

void Resemblance::declare(Fields& fields) {
  fields("operator", operator_name, "Its name");
  fields("value", value, "That of its mutant whose loss is nearest");
  fields("id", id, "That mutant's");
  fields("description", description, "That mutant in words");
  fields("probability", probability, "Of this operator, if the cause is one of the campaign's");
}

std::vector<Resemblance> resemblances(const SymptomScale& scale, std::span<const KnownFault> faults,
                                      const Symptoms& run) {
  const MatrixXd correlations = correlation_matrix(scale);
  const VectorXd own = standardized(scale, run);
  std::map<std::string, std::vector<Fit>> by_operator;
  double top = -std::numeric_limits<double>::infinity();
  for (const Expectation& expected : FaultCurves(faults).expectations()) {
    const Fit fit = fit_of(expected, correlations, own);
    if (!std::isfinite(fit.log_density)) continue;
    by_operator[fit.fault->operator_name].push_back(fit);
    top = std::max(top, fit.log_density);
  }
  std::vector<std::pair<double, Fit>> ranked;
  double total = 0;
  for (const auto& [name, fits] : by_operator) {
    double density = 0;
    for (const Fit& fit : fits)
      density += std::exp(fit.log_density - top) / static_cast<double>(fits.size());
    ranked.emplace_back(density, std::ranges::max(fits, {}, &Fit::log_density));
    total += density;
  }
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, Fit>::first);
  std::vector<Resemblance> named;
  if (ranked.empty() || !ranked[0].second.is_near) return named;
  for (const auto& [density, fit] : std::span(ranked).first(std::min(most_named, ranked.size()))) {
    if (density >= least_probability * total)
      named.push_back(resemblance_to(*fit.fault, density / total));
  }
  return named;
}

std::vector<Resemblance> diverging_faults(std::span<const KnownFault> faults) {
  std::vector<Resemblance> named;
  for (const KnownFault& fault : faults) {
    if (fault.symptoms.empty() &&
        std::ranges::count(named, fault.operator_name, &Resemblance::operator_name) == 0)
      named.push_back(resemblance_to(fault, 0));
  }
  for (Resemblance& one : named) one.probability = 1 / static_cast<double>(named.size());
  named.resize(std::min(most_named, named.size()));
  return named;
}

}  // namespace deepassay::assertions
