#include "app/gates/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "stats/describe.hpp"
#include "stats/distributions.hpp"
#include "stats/kill.hpp"

namespace deepassay::gating {
namespace {

using Scores = std::vector<double>;

constexpr std::string_view metric_gate_name = "baseline_metric";

/// Ten resamples then lie beyond each end of the 95% interval. Each one repeats every kill test.
constexpr std::size_t resamples = 400;

stats::KillRule kill_rule(const Baseline& baseline) {
  const double least =
      std::visit([](auto value) { return static_cast<double>(value); }, baseline.least_difference);
  stats::KillRule rule{baseline.test, baseline.lower_is_better, {}, least};
  rule.conventions.two_sided_kill = baseline.two_sided;
  return rule;
}

bool kills(const Baseline& baseline, const std::string& id) {
  return stats::judge(baseline.original, at_key(baseline.mutants, id), kill_rule(baseline)).killed;
}

/// Draws the campaign's instances again with replacement. The original and all mutants get the same
/// draw, since instances of one index share a seed.
double resampled_k_score(const Baseline& baseline, const Names& ids, Random& random) {
  std::vector<std::size_t> drawn(baseline.original.size());
  for (std::size_t& instance : drawn) instance = random.below(drawn.size());
  const auto pick = [&](const Scores& scores) {
    Scores picked(drawn.size());
    std::ranges::transform(drawn, picked.begin(), [&](std::size_t at) { return scores[at]; });
    return picked;
  };
  const Scores original = pick(baseline.original);
  const stats::KillRule rule = kill_rule(baseline);
  const auto killed = std::ranges::count_if(ids, [&](const std::string& id) {
    return stats::judge(original, pick(at_key(baseline.mutants, id)), rule).killed;
  });
  return static_cast<double>(killed) / static_cast<double>(ids.size());
}

Gate metric_gate(const Baseline& before, const Baseline& after) {
  // A test set that gained hard inputs gives lower scores although the model is no worse.
  if (before.inputs != after.inputs)
    return Gate::unanswered(
        metric_gate_name,
        fmt::format("The test set has {} inputs, and the baseline's had {}; save a new baseline.",
                    after.inputs, before.inputs));
  const stats::KillOutcome outcome = stats::judge(
      before.original, after.original,
      {stats::Test::student, before.lower_is_better, {}, kill_rule(before).least_difference});
  const ScoreChange change{stats::mean(before.original), stats::mean(after.original)};
  const char* worse = outcome.killed ? "a loss beyond" : "within";
  Gate gate = Gate::of(
      metric_gate_name, !outcome.killed,
      fmt::format(
          "The original's {} goes from {:.4g} to {:.4g}: {} the noise of seeds (p = {:.2g}).",
          before.metric_label, change.before, change.after,
          outcome.better ? "a gain beyond" : worse, outcome.p));
  gate.change = change;
  gate.p = outcome.p;
  return gate;
}

Gate k_score_gate(const Baseline& before, const Baseline& after) {
  constexpr std::string_view name = "baseline_k_score";
  if (before.campaign == Baseline::Training::early_stop ||
      after.campaign == Baseline::Training::early_stop)
    return Gate::unanswered(name,
                            "Early stopping trains too few instances to tell the noise of seeds.");
  Names ids;
  for (const auto& [id, scores] : before.mutants) {
    if (find_key(after.mutants, id) != nullptr) ids.push_back(id);
  }
  if (ids.empty())
    return Gate::unanswered(name, "The campaigns share no mutant; save a new baseline.");
  std::ranges::sort(ids);
  const auto k_score = [&](const Baseline& campaign) {
    const auto killed = std::ranges::count_if(ids, [&](auto& id) { return kills(campaign, id); });
    return static_cast<double>(killed) / static_cast<double>(ids.size());
  };
  const ScoreChange change{k_score(before), k_score(after)};
  Random random(Stream(0).child("comparison"));
  Scores changes(resamples);
  for (double& resampled : changes) {
    resampled = -resampled_k_score(before, ids, random);
    resampled += resampled_k_score(after, ids, random);
  }
  const double low = stats::quantile(changes, 0.025);
  const double high = stats::quantile(changes, 0.975);
  const bool has_dropped = high < 0 && change.after < change.before;
  Gate gate =
      Gate::of(name, !has_dropped,
               fmt::format("On {}, the k-score goes from {:.2f} to {:.2f}: {} the noise of "
                           "seeds (a change of {:+.2f} to {:+.2f}).",
                           count_of(ids.size(), "shared mutant"), change.before, change.after,
                           has_dropped ? "a drop beyond" : "no drop beyond", low, high));
  gate.change = change;
  gate.interval = {low, high};
  gate.shared_mutants = ids.size();
  std::erase_if(ids, [&](const std::string& id) { return !kills(before, id) || kills(after, id); });
  gate.no_longer_killed = ids;
  return gate;
}

/// Completes "The baseline was made with ...". It is empty if the campaigns can be compared.
std::string unlikeness(const Baseline& before, const Baseline& after) {
  constexpr auto quick = Baseline::Training::quick;
  if (before.pull_request != after.pull_request) return "another choice of --pull-request";
  // Fewer instances would widen the noise, in which a drop could hide.
  if (after.original.size() < before.original.size()) return "more instances";
  if (before.test != after.test || before.two_sided != after.two_sided)
    return "another statistical test";
  if ((before.campaign == quick) != (after.campaign == quick)) return "another kind of mutant";
  for (const auto& [name, digest] : after.extensions.value_or(Keyed<std::string>())) {
    const std::string* earlier = before.extensions ? find_key(*before.extensions, name) : nullptr;
    if (earlier != nullptr && *earlier != digest) return "another source of the " + name;
  }
  if (before.metric_label != after.metric_label || before.lower_is_better != after.lower_is_better)
    return "another metric";
  return "";
}

}  // namespace

Gates compare_campaigns(const Baseline& before, const Baseline& after) {
  if (const std::string difference = unlikeness(before, after); !difference.empty())
    return {Gate::unanswered(
        "baseline", fmt::format("The baseline was made with {}; save a new one.", difference))};
  Gate metric = metric_gate(before, after);
  if (after.model_file) metric = both_gates(file_baseline_gate(before, *after.model_file), metric);
  return {metric, k_score_gate(before, after)};
}

Gate file_baseline_gate(const Baseline& baseline, const BaselineFile& file) {
  if (!std::isfinite(file.metric))
    return Gate::of(metric_gate_name, false,
                    fmt::format("The model file's {} is not finite.", file.metric_label));
  // Without an earlier score of its own, a file is held to the originals, as if it were one of
  // them.
  const bool has_score = baseline.model_file.has_value();
  const BaselineFile earlier = baseline.model_file.value_or(
      BaselineFile{stats::mean(baseline.original), baseline.metric_label, baseline.inputs});
  // The originals of a pull request may have been scored on a sample of the same set.
  const bool may_be_sample = !has_score && baseline.pull_request;
  if (!std::isfinite(earlier.metric) || earlier.metric_label != file.metric_label ||
      (earlier.inputs != file.inputs && !may_be_sample))
    return Gate::unanswered(
        metric_gate_name,
        "The baseline has no score by this metric and test set for the model file.");
  // A newer file is another training, so it may differ from the older one as two originals do.
  const auto count = static_cast<double>(baseline.original.size());
  const double between_seeds = stats::student_critical(0.05, count - 1) *
                               std::sqrt(2 * stats::sample_variance(baseline.original));
  const double noise =
      std::max(between_seeds, file.standard_error.value_or(0) * (has_score ? 1 : 2));
  const double loss = (earlier.metric - file.metric) * (baseline.lower_is_better ? -1 : 1);
  const char* extent = loss > noise ? "a loss beyond" : "no loss beyond";
  Gate gate = Gate::of(
      metric_gate_name, loss <= noise,
      has_score ? fmt::format("The model file's {} goes from {:.4g} to {:.4g}: {} the noise of "
                              "seeds.",
                              file.metric_label, earlier.metric, file.metric, extent)
                : fmt::format("The model file's {} is {:.4g}, and that of the baseline's originals "
                              "{:.4g}: {} the noise of seeds. A new baseline would hold the file's "
                              "own score.",
                              file.metric_label, file.metric, earlier.metric, extent));
  gate.model_file = ScoreChange{earlier.metric, file.metric};
  return gate;
}

}  // namespace deepassay::gating
