#include "methods/metamorphic/curves.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "stats/describe.hpp"
#include "stats/distributions.hpp"
#include "stats/variants.hpp"

namespace deepassay::metamorphic {
namespace {

/// This many permutations resolve p-values far below the usual significance level of 0.01.
constexpr std::size_t permutations = 20'000;
/// A smaller difference is no fault. With many seeds, even the slight asymmetry that a stride of 2
/// gives a network would be significant.
constexpr double least_loss_ratio = 1.05;
/// A spread under this fraction of the loss is rounding, whatever a trusted version had.
constexpr double least_spread = 1e-3;

bool has_aborted(const LossRun& run) {
  return std::ranges::any_of(run.held_out,
                             [](const auto& point) { return !std::isfinite(point.second); });
}

/// The runs' losses at the steps that all of them have. An aborted run gets NaN where it has none.
struct AlignedLosses {
  std::vector<double> steps;
  Names variants;
  /// The losses are indexed by variant, and then by seed.
  std::vector<stats::Groups> losses;

  explicit AlignedLosses(const CurveFamily& family) {
    const auto whole = std::ranges::find_if_not(family.runs, has_aborted);
    for (const auto& point : (whole == family.runs.end() ? family.runs[0] : *whole).held_out) {
      const double step = point.first;
      if (std::ranges::all_of(family.runs, [&](const LossRun& run) {
            return run.held_out.contains(step) || has_aborted(run);
          }))
        steps.push_back(step);
    }
    for (const LossRun& run : family.runs) add(run);
  }

  void add(const LossRun& run) {
    const auto index =
        static_cast<std::size_t>(std::ranges::find(variants, run.variant) - variants.begin());
    if (index == variants.size()) variants.push_back(run.variant);
    losses.resize(variants.size());
    std::vector<double>& curve = losses[index].emplace_back();
    for (const double step : steps)
      curve.push_back(run.held_out.contains(step) ? run.held_out.at(step) : NAN);
    if (has_aborted(run) && stats::all_finite(curve) && !curve.empty()) curve.back() = NAN;
  }

  bool can_be_compared() const { return variants.size() > 1 && !steps.empty(); }

  stats::VariantSpread spread() const {
    stats::Groups first;
    for (const stats::Groups& seeds : losses) first.push_back(seeds[0]);
    return stats::spread_across(first);
  }

  std::size_t seeds() const { return std::ranges::min(losses, {}, &stats::Groups::size).size(); }
};

/// Returns each run's mean log loss over its last third. A run that diverged counts as the worst.
stats::Groups late_log_losses(const AlignedLosses& aligned) {
  stats::Groups groups;
  double worst = std::numeric_limits<double>::lowest();
  for (const stats::Groups& seeds : aligned.losses) {
    std::vector<double>& group = groups.emplace_back();
    for (const std::vector<double>& curve : seeds) {
      std::vector<double> logs;
      for (const double loss : stats::last_third(curve))
        logs.push_back(std::log(std::max(loss, 1e-12)));
      group.push_back(stats::all_finite(logs) ? stats::mean(logs) : NAN);
      if (std::isfinite(group.back())) worst = std::max(worst, group.back());
    }
  }
  for (std::vector<double>& group : groups)
    std::ranges::replace_if(group, [](double value) { return std::isnan(value); }, worst + 1);
  return groups;
}

struct CurveJudgement {
  std::string reason;
  std::optional<CurveTest> test;
  bool is_open = false;
};

/// A permutation test of few runs cannot reach its level, however far apart they are.
bool lie_far_apart(const std::vector<double>& best, const std::vector<double>& worst) {
  const auto [best_low, best_high] = std::ranges::minmax(best);
  const auto [worst_low, worst_high] = std::ranges::minmax(worst);
  return worst_low - best_high > 3 * std::max(best_high - best_low, worst_high - worst_low);
}

std::string some_names(const Names& variants) {
  // A message names only the first few variants, so that it stays one readable sentence.
  constexpr std::size_t most = 8;
  Names names;
  for (std::size_t i = 0; i < std::min(most, variants.size()); ++i)
    names.push_back(quote(variants[i]));
  if (variants.size() > most) names.emplace_back("others");
  return join_words(names);
}

CurveJudgement against_own_seeds(const AlignedLosses& aligned, double level) {
  const stats::Groups groups = late_log_losses(aligned);
  std::vector<double> means;
  for (const std::vector<double>& group : groups) means.push_back(stats::mean(group));
  const auto [best, worst] = std::ranges::minmax_element(means);
  const double ratio = std::exp(*worst - *best);
  const double p = stats::permutation_p(groups, permutations, Stream(0));
  const bool fails = p < level && ratio > least_loss_ratio;
  const auto best_at = static_cast<std::size_t>(best - means.begin());
  const auto worst_at = static_cast<std::size_t>(worst - means.begin());
  const CurveTest facts{p, ratio, fails};
  const std::string test = fmt::format("(p = {:.3g}, against a level of {:.3g})", p, level);
  Names aborted;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (!std::ranges::all_of(aligned.losses[i], stats::all_finite))
      aborted.push_back(aligned.variants[i]);
  }
  if (!aborted.empty()) {
    return {fmt::format("Runs of {} diverged, {} {}.", some_names(aborted),
                        fails ? "and the variants differ more than seeds explain"
                              : "but more seeds are needed to blame the variant",
                        test),
            facts, !fails};
  }
  const bool is_open =
      p >= level && ratio > least_loss_ratio && lie_far_apart(groups[best_at], groups[worst_at]);
  const char* meaning =
      is_open ? "but more seeds are needed to be sure" : "which seeds can explain";
  return {fmt::format("The late loss of {} is {:.3g} times that of {}, {} {}.",
                      quote(aligned.variants[worst_at]), ratio, quote(aligned.variants[best_at]),
                      p < level ? "more than seeds explain" : meaning, test),
          facts, is_open};
}

CurveJudgement against_trusted(const AlignedLosses& aligned, const AlignedLosses& trusted,
                               double level) {
  if (!trusted.can_be_compared())
    return {"The trusted version has no two variants with a step in common.", std::nullopt, true};
  const double late = aligned.spread().late;
  const double ratio = late / trusted.spread().late;
  const auto freedom = [](const AlignedLosses& runs) {
    return static_cast<double>(runs.variants.size() - 1);
  };
  const double p = std::isnan(ratio) ? 1
                                     : stats::fisher_upper_tail(ratio * ratio, freedom(aligned),
                                                                freedom(trusted));
  const bool fails = p < level && !(late <= least_spread * std::abs(aligned.losses[0][0].back()));
  return {
      fmt::format("The variants' late spread is {:.3g} times the trusted version's (p = {:.2g}).",
                  std::isnan(ratio) ? 1 : ratio, p),
      CurveTest{p, ratio, fails}};
}

/// Returns the judgement's test.
std::optional<CurveTest> weigh_in(CheckAnswer& answer, const CurveJudgement& judgement) {
  if (judgement.is_open && answer.verdict == CheckVerdict::pass)
    answer.verdict = CheckVerdict::inconclusive;
  if (judgement.test && judgement.test->fails) answer.verdict = CheckVerdict::fail;
  answer.reason += judgement.reason + " ";
  return judgement.test;
}

}  // namespace

CheckAnswer judge_curves(const CurveFamily& family, const CurveFamily* trusted,
                         const CurveCriteria& criteria, double level) {
  const AlignedLosses aligned(family);
  if (!aligned.can_be_compared()) {
    return CheckAnswer(CheckVerdict::inconclusive, aligned.steps.empty()
                                                       ? "The runs share no step."
                                                       : "There is only one variant.");
  }
  const stats::VariantSpread spread = aligned.spread();
  const bool has_seeds = aligned.seeds() >= CurveCriteria::least_seeds;
  const bool by_seeds = criteria.rule != CurveCriteria::Rule::sigma_max && has_seeds;
  const bool exceeds = spread.largest > criteria.sigma_threshold;
  CheckAnswer answer{.evidence = {.runs = curves_of_runs(family)}};
  CurveSpread& found = answer.evidence.spread.emplace(
      by_seeds ? CurveCriterion::seeds : CurveCriterion::sigma_max, spread.largest,
      aligned.steps[spread.at], spread.late, criteria.sigma_threshold);
  if (by_seeds && !std::ranges::all_of(family.runs, has_aborted)) {
    found.own_seeds = weigh_in(answer, against_own_seeds(aligned, level));
  } else if (by_seeds || criteria.rule == CurveCriteria::Rule::seeds) {
    answer.verdict = CheckVerdict::inconclusive;
    answer.reason = by_seeds ? "Every run diverged. " : "A variant has fewer than 3 seeds. ";
  } else if (exceeds) {
    answer.verdict = CheckVerdict::fail;
  }
  if (trusted != nullptr)
    found.trusted = weigh_in(answer, against_trusted(aligned, AlignedLosses(*trusted), level));
  answer.reason += fmt::format(
      "Over {} sigma_max is {:.3g}, at step {}, {} the threshold of {}{}.",
      some_names(aligned.variants), spread.largest, format_number(aligned.steps[spread.at]),
      exceeds ? "above" : "within", format_number(criteria.sigma_threshold),
      exceeds && by_seeds ? ", which decides only with --criterion sigma_max" : "");
  return answer;
}

std::vector<RunCurves> curves_of_runs(const CurveFamily& family) {
  std::vector<RunCurves> runs;
  runs.reserve(family.runs.size());
  for (const LossRun& run : family.runs)
    runs.push_back(
        {run.variant, run.seed, averaged_points(run.held_out), averaged_points(run.training)});
  return runs;
}

StepPoints averaged_points(const StepSeries& series) {
  // A chart cannot show more detail than this, and more points would only enlarge the result.
  constexpr std::size_t most_points = 200;
  const std::size_t together = (series.size() + most_points - 1) / most_points;
  StepPoints points;
  double sum = 0;
  std::size_t count = 0;
  for (const auto& [step, value] : series) {
    sum += value;
    if (++count < together && step != series.rbegin()->first) continue;
    points.push_back({step, sum / static_cast<double>(count)});
    sum = 0;
    count = 0;
  }
  return points;
}

}  // namespace deepassay::metamorphic
