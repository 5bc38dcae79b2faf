#include "methods/mutation/summary.hpp"

#include <algorithm>
#include <cmath>

#include "methods/mutation/budget.hpp"
#include "methods/mutation/scoring.hpp"
#include "stats/redundancy.hpp"

namespace deepassay::mutation {
namespace {

CampaignSettings summarize_settings(const Settings& settings) {
  CampaignSettings summary{.instances = settings.instances,
                           .test = settings.test,
                           .two_sided = settings.conventions.two_sided_kill,
                           .quick = settings.quick,
                           .early_stop = settings.early_stop,
                           .pool = settings.pool};
  if (!settings.conventions.name.empty()) summary.compat = settings.conventions.name;
  if (settings.pool) summary.bands = {settings.bands.low, settings.bands.high};
  return summary;
}

MutantIdentity identity_of(const Mutant& mutant) {
  const Operator* kind = mutant.kind;
  return {.id = mutant.id,
          .operator_name = kind != nullptr ? std::optional<std::string>(kind->name) : std::nullopt,
          .value = mutant.value,
          .layer = mutant.layer,
          .description = mutant.description,
          .post_training = kind != nullptr && kind->post_training,
          .search = mutant.probe ? SearchKind::binary : SearchKind::grid,
          .same_as = mutant.same_as};
}

MutantOnSet summarize_verdict(const SetVerdict& set, const Plan& plan) {
  MutantOnSet summary{.killed = set.verdict.killed,
                      .diverged = set.verdict.diverged,
                      .predicted = set.kill_probability.has_value(),
                      .chance_of_kill = set.kill_probability,
                      .instances = set.values.size(),
                      .sample = stats::MetricSample::of(set.values),
                      .damage = damage_scores(set.damage, plan.subject().task)};
  if (!summary.predicted) {
    summary.p = set.verdict.p;
    summary.effect_size = set.verdict.effect_size;
    summary.better = set.verdict.better;
    summary.power = set.power;
    summary.deepcrime_power = set.deepcrime_power;
  }
  if (set.vectors) {
    summary.d_bits = std::ranges::count(set.vectors->published, true);
    summary.d_vector = stats::to_hex(set.vectors->published);
    summary.d_bits_corrected = std::ranges::count(set.vectors->corrected, true);
    summary.d_vector_corrected = stats::to_hex(set.vectors->corrected);
  }
  if (set.posterior) {
    summary.posterior = {stats::PosteriorSummary::of(*set.posterior, plan.settings().bands),
                         set.pool};
  }
  return summary;
}

MutantResult summarize_mutant(const JudgedMutant& judged, const Plan& plan,
                              const Campaign& campaign) {
  MutantResult summary{identity_of(judged.mutant), judged.status};
  if (!judged.reason.empty()) summary.reason = judged.reason;
  summary.triviality = judged.triviality;
  if (judged.triviality) summary.trivial = *judged.triviality >= stats::trivial_from;
  summary.redundant_to = judged.redundant_to;
  summary.noticed_by = judged.notices;
  for (std::size_t set = plan.first_set(); set < campaign.sets.size(); ++set) {
    summary.sets.emplace_back(campaign.sets[set].name, std::nullopt);
    if (!judged.sets.empty() && campaign.sets[set].judged)
      summary.sets.back().second = summarize_verdict(judged.sets[set], plan);
  }
  return summary;
}

Redundancy summarize_redundancy(const Campaign& campaign) {
  Redundancy summary{campaign.sets[campaign.triviality_set()].name, campaign.tolerance};
  for (const JudgedMutant& judged : campaign.mutants) {
    if (!judged.is_killed_by_any_set()) continue;
    ++summary.killed;
    if (judged.triviality >= stats::trivial_from) ++summary.trivial;
    if (judged.redundant_to) ++summary.redundant;
  }
  return summary;
}

PartialCampaign summarize_progress(const Campaign& campaign) {
  PartialCampaign summary{.instances = campaign.sets[0].pool.size() + campaign.control.instances,
                          .instances_in_full = campaign.instances_in_full.value_or(0),
                          .k_score_interval = k_score_interval(campaign.mutants),
                          .is_ended_by_gate = campaign.is_ended_by_gate};
  for (const JudgedMutant& judged : campaign.mutants) {
    if (!judged.mutant.after_training) summary.instances += judged.instances;
    if (judged.is_scored()) ++summary.decided;
    if (judged.status == MutantStatus::open) ++summary.open;
  }
  return summary;
}

}  // namespace

MutationResult campaign_result(const Plan& plan, const Campaign& campaign) {
  MutationResult result;
  result.settings = summarize_settings(plan.settings());
  result.model_file = campaign.model_file;
  result.overlap = test_overlap(plan.subject());
  result.identical_originals = campaign.identical_originals;
  result.partial_scores = campaign.partial_scores;
  result.cpus.assign(campaign.cpus.begin(), campaign.cpus.end());
  result.warnings = campaign.warnings;
  if (campaign.cpus.size() > 1) {
    result.warnings.emplace_back(
        "the instances were trained on several types of CPU, so a rerun without the store will "
        "give slightly different numbers");
  }
  add_scores(plan, campaign, result);
  if (!plan.settings().early_stop) result.redundancy = summarize_redundancy(campaign);
  result.control = summarize_mutant(campaign.control, plan, campaign);
  for (const JudgedMutant& judged : campaign.mutants)
    result.mutants.push_back(summarize_mutant(judged, plan, campaign));
  result.not_applicable = plan.inapplicable();
  if (!campaign.instances_in_full) return result;
  result.partial = summarize_progress(campaign);
  // The clearest kills are decided first, so the decided mutants' score would mislead.
  for (auto& [name, set] : result.sets) set.k_score.reset();
  for (OperatorResult& entry : result.operators) {
    for (auto& [name, set] : entry.sets) set.k_score.reset();
  }
  return result;
}

DryRunResult dry_run_result(Plan& plan, Runner& runner) {
  DryRunResult result;
  result.settings = summarize_settings(plan.settings());
  result.not_applicable = plan.inapplicable();
  std::vector<Job> jobs = grid_jobs(plan);
  for (const Mutant& mutant : plan.mutants()) {
    PlannedMutant& planned = result.mutants.emplace_back(identity_of(mutant));
    if (plan.trains(mutant)) continue;
    planned.status = mutant.no_op ? PlannedMutant::Status::no_op : PlannedMutant::Status::duplicate;
    planned.reason = mutant.idle_reason();
  }
  for (const Search& search : plan.searches()) {
    // A search that kills every value has about as many probes as any one set asks for.
    BinarySearch state(search.range);
    while (const std::optional<double> value = state.next()) {
      std::ranges::copy(plan.jobs(plan.probe(search, *value), plan.settings().pool_size()),
                        std::back_inserter(jobs));
      state.record(true);
    }
    result.searches.push_back({std::string(search.kind->name), number_value(search.range.mild),
                               number_value(search.range.extreme),
                               number_value(search.range.precision)});
  }
  const Estimate estimate = runner.estimate(plan.subject(), jobs);
  result.estimate = {estimate.instances.trained, estimate.instances.reused,
                     static_cast<std::size_t>(estimate.workers), estimate.seconds,
                     std::llround(estimate.bytes)};
  return result;
}

}  // namespace deepassay::mutation
