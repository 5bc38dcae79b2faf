#include "methods/mutation/results.hpp"

#include <algorithm>
#include <array>

#include "methods/mutation/criteria.hpp"
#include "methods/mutation/scoring.hpp"
#include "project/sets/overlap.hpp"

namespace deepassay::mutation {
namespace {

Json or_null(const std::optional<std::string>& text) { return text ? Json(*text) : Json(); }

Json describe_settings(const Settings& settings) {
  return {
      {"instances", settings.instances},
      {"test", name_of(settings.test)},
      {"two_sided", settings.conventions.two_sided_kill},
      {"compat", settings.conventions.name.empty() ? Json() : Json(settings.conventions.name)},
      {"quick", settings.quick},
      {"early_stop", settings.early_stop},
      {"pool", settings.pool ? Json(*settings.pool) : Json()},
      {"bands", settings.pool ? Json::array({settings.bands.low, settings.bands.high}) : Json()}};
}

Json describe_mutant(const Mutant& mutant) {
  return {{"id", mutant.id},
          {"operator", mutant.kind != nullptr ? Json(mutant.kind->name) : Json()},
          {"value", mutant.value},
          {"layer", or_null(mutant.layer)},
          {"description", mutant.description},
          {"post_training", mutant.kind != nullptr && mutant.kind->post_training},
          {"search", mutant.probe ? "binary" : "grid"},
          {"same_as", or_null(mutant.same_as)}};
}

Json describe_inapplicable(const Plan& plan) {
  Json list = Json::array();
  for (const auto& [kind, reason] : plan.inapplicable())
    list.push_back({{"operator", kind->name}, {"reason", reason}});
  return list;
}

Json describe_verdict(const SetVerdict& set, const Plan& plan) {
  const auto measured = [&](double value) {
    return set.chance_of_kill ? Json() : json_number(value);
  };
  Json json{{"killed", set.verdict.killed},
            {"p", measured(set.verdict.p)},
            {"effect_size", measured(set.verdict.effect_size)},
            {"better", set.chance_of_kill ? Json() : Json(set.verdict.better)},
            {"diverged", set.verdict.diverged},
            {"power", measured(set.power)},
            {"deepcrime_power", measured(set.deepcrime_power)},
            {"predicted", set.chance_of_kill.has_value()},
            {"chance_of_kill", json_number(set.chance_of_kill)},
            {"instances", set.values.size()}};
  json.update(stats::describe_sample(set.values));
  json.update(describe_criteria(set, plan));
  return json;
}

Json describe_judged(const JudgedMutant& judged, const Plan& plan, const Campaign& campaign) {
  constexpr std::array statuses{"judged",    "diverged",  "crashed",        "no_op",
                                "duplicate", "timed_out", "not_applicable", "inconclusive"};
  Json not_judged = describe_verdict({{0, 0}}, plan);
  for (Json& field : not_judged) field = nullptr;
  Json json = describe_mutant(judged.mutant);
  json["status"] = statuses.at(static_cast<std::size_t>(judged.status));
  json["reason"] = judged.reason.empty() ? Json() : Json(judged.reason);
  json.update(describe_redundancy(judged));
  for (std::size_t set = plan.first_set(); set < campaign.sets.size(); ++set) {
    json["sets"][campaign.sets[set].name] = judged.sets.empty() || !campaign.sets[set].judged
                                                ? not_judged
                                                : describe_verdict(judged.sets[set], plan);
  }
  return json;
}

Json describe_tally(const Tally& tally) {
  return {{"k_score", json_number(tally.k_score())},
          {"killed", tally.killed},
          {"judged", tally.judged}};
}

Json describe_operator(const OperatorScores& scores, const Plan& plan, const Campaign& campaign) {
  Json json{{"name", scores.kind->name},
            {"code", scores.kind->code},
            {"meaning", scores.kind->meaning},
            {"unit", scores.kind->unit},
            {"ordered", scores.kind->range != nullptr},
            {"post_training", scores.kind->post_training},
            {"search", scores.binary_search ? "binary" : "grid"},
            {"killability", json_number(scores.killability)}};
  for (std::size_t index = plan.first_set(); index < campaign.sets.size(); ++index) {
    const OperatorOnSet& set = scores.sets[index];
    Json entry = describe_tally(set.tally);
    entry.update(score_criteria(plan, campaign, index, scores.kind));
    entry["deepcrime_score"] = json_number(set.deepcrime.score);
    entry["instability"] = set.deepcrime.score ? Json(set.deepcrime.instability) : Json();
    entry["boundary"] = set.boundary ? number_value(*set.boundary) : Json();
    entry["monotone"] = scores.kind->range != nullptr && campaign.sets[index].judged
                            ? Json(set.reversals.empty())
                            : Json();
    entry["reversals"] = Json::array();
    for (const auto& [killed, survived] : set.reversals) {
      entry["reversals"].push_back({{"killed", killed}, {"survived", survived}});
    }
    json["sets"][campaign.sets[index].name] = entry;
  }
  return json;
}

Json describe_set(std::size_t index, const SetScores& scores, const Plan& plan,
                  const Campaign& campaign) {
  const ScoredSet& set = campaign.sets[index];
  const Subject& subject = plan.subject();
  Json json = describe_tally(scores.tally);
  json.update(score_criteria(plan, campaign, index, nullptr));
  json["deepcrime_score"] = json_number(scores.deepcrime);
  json["deepcrime_operators"] = scores.deepcrime_operators;
  json["scored"] = set.judged;
  json["least_difference"] =
      plan.settings().quick || campaign.identical_originals ? Json(set.least_difference) : Json();
  json["inputs"] = set.rows.empty() ? subject.sets[set.source].data->rows() : set.rows.size();
  json["derived"] = set.rows.empty() ? Json() : Json(set.description);
  json["original"] = stats::describe_sample(set.originals);
  json["original"]["pool"] = plan.settings().pool ? json_numbers(set.pool) : Json();
  json["posterior"] = describe_score_posterior(plan, campaign, index);
  json["telling_inputs"] = describe_telling_inputs(plan, campaign, index);
  return json;
}

/// The probes of a search that kills every value, which are about as many as any one set asks for.
std::vector<Mutant> likely_probes(Plan& plan, const Search& search) {
  std::vector<Mutant> probes;
  BinarySearch state(search.range);
  while (const std::optional<double> value = state.next()) {
    probes.push_back(plan.probe(search, *value));
    state.record(true);
  }
  return probes;
}

}  // namespace

Json campaign_result(const Plan& plan, const Campaign& campaign) {
  const Scoring scoring = score_campaign(plan, campaign);
  Json json{{"settings", describe_settings(plan.settings())},
            {"model_file", campaign.model_file},
            {"overlap", describe_test_overlap(plan.subject())},
            {"identical_originals", campaign.identical_originals},
            {"cpus", campaign.cpus},
            {"warnings", campaign.warnings}};
  if (campaign.cpus.size() > 1) {
    json["warnings"].push_back(
        "the instances were trained on several types of CPU, so a rerun "
        "without the store will give slightly different numbers");
  }
  for (std::size_t set = plan.first_set(); set < campaign.sets.size(); ++set)
    json["sets"][campaign.sets[set].name] = describe_set(set, scoring.sets[set], plan, campaign);
  json["sensitivity"] = {
      {"weak_set", campaign.weak_set ? Json(campaign.sets[*campaign.weak_set].name) : Json()},
      {"k_score", json_number(scoring.k_sensitivity)},
      {"deepcrime_score", json_number(scoring.deepcrime_sensitivity)}};
  json["redundancy"] = summarize_redundancy(plan, campaign);
  json["control"] = describe_judged(campaign.control, plan, campaign);
  json["operators"] = Json::array();
  for (const OperatorScores& scores : scoring.operators)
    json["operators"].push_back(describe_operator(scores, plan, campaign));
  json["mutants"] = Json::array();
  for (const JudgedMutant& judged : campaign.mutants)
    json["mutants"].push_back(describe_judged(judged, plan, campaign));
  json["not_applicable"] = describe_inapplicable(plan);
  return json;
}

Json dry_run_result(Plan& plan, Runner& runner) {
  std::vector<Job> jobs = plan.original_jobs(plan.settings().pool_size());
  const auto add_jobs = [&](const Mutant& mutant) {
    std::ranges::copy(plan.jobs(mutant, plan.settings().pool_size()), std::back_inserter(jobs));
  };
  add_jobs(plan.control());
  Json mutants = Json::array();
  for (const Mutant& mutant : plan.mutants()) {
    add_jobs(mutant);
    Json entry = describe_mutant(mutant);
    entry["status"] = mutant.no_op ? "no_op" : "duplicate";
    if (plan.trains(mutant)) entry["status"] = "planned";
    entry["reason"] = plan.trains(mutant) ? Json() : Json(mutant.idle_reason());
    mutants.push_back(entry);
  }
  Json searches = Json::array();
  for (const Search& search : plan.searches()) {
    std::ranges::for_each(likely_probes(plan, search), add_jobs);
    searches.push_back({{"operator", search.kind->name},
                        {"mild", number_value(search.range.mild)},
                        {"extreme", number_value(search.range.extreme)},
                        {"precision", number_value(search.range.precision)}});
  }
  const Estimate estimate = runner.estimate(plan.subject(), jobs);
  return {{"settings", describe_settings(plan.settings())},
          {"mutants", mutants},
          {"searches", searches},
          {"not_applicable", describe_inapplicable(plan)},
          {"estimate",
           {{"instances_to_train", estimate.instances.trained},
            {"instances_stored", estimate.instances.reused},
            {"jobs", estimate.workers},
            {"seconds", estimate.seconds},
            {"disk_bytes", std::llround(estimate.bytes)}}}};
}

}  // namespace deepassay::mutation
