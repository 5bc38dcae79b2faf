#include "methods/mutation/criteria.hpp"

#include <algorithm>

#include "stats/describe.hpp"
#include "stats/redundancy.hpp"

namespace deepassay::mutation {
namespace {

using Which = stats::DVector stats::DVectors::*;

constexpr std::size_t listed_inputs = 10;

std::vector<const SetVerdict*> scored_verdicts(const Campaign& campaign, std::size_t set,
                                               const Operator* kind = nullptr) {
  std::vector<const SetVerdict*> verdicts;
  for (const JudgedMutant& judged : campaign.mutants) {
    if (judged.is_scored() && (kind == nullptr || judged.mutant.kind == kind))
      verdicts.push_back(&judged.sets[set]);
  }
  return verdicts;
}

std::vector<const stats::DVector*> vectors_of(const std::vector<const SetVerdict*>& verdicts,
                                              Which which) {
  std::vector<const stats::DVector*> vectors;
  for (const SetVerdict* verdict : verdicts) {
    if (verdict->vectors) vectors.push_back(&(*verdict->vectors.*which));
  }
  return vectors;
}

/// Each with the ending of its fields' names.
std::vector<std::pair<Which, std::string>> kinds_of_vector() {
  return {{&stats::DVectors::published, ""}, {&stats::DVectors::corrected, "_corrected"}};
}

Json describe_damage(const Damage& damage, const Task& task) {
  const auto mean_of = [&](double sum) {
    return damage.instances == 0 ? Json() : Json(sum / static_cast<double>(damage.instances));
  };
  return {{"broken_inputs", mean_of(damage.inputs)},
          {"broken_classes", task.is_classification() ? mean_of(damage.classes) : Json()}};
}

bool is_trivial(const JudgedMutant& judged) { return judged.triviality >= stats::trivial_from; }

}  // namespace

Json describe_criteria(const SetVerdict& set, const Plan& plan) {
  Json json = describe_damage(set.damage, plan.subject().task);
  for (const auto& [which, ending] : kinds_of_vector()) {
    json["d_bits" + ending] =
        set.vectors ? Json(std::ranges::count(*set.vectors.*which, true)) : Json();
    json["d_vector" + ending] = set.vectors ? Json(stats::to_hex(*set.vectors.*which)) : Json();
  }
  json["posterior"] = nullptr;
  if (!set.posterior) return json;
  json["posterior"] = stats::describe_posterior(*set.posterior, plan.settings().bands);
  json["posterior"]["pool"] = json_numbers(set.pool);
  return json;
}

Json describe_redundancy(const JudgedMutant& judged) {
  return {{"triviality", json_number(judged.triviality)},
          {"trivial", judged.triviality ? Json(is_trivial(judged)) : Json()},
          {"redundant_to", judged.redundant_to ? Json(*judged.redundant_to) : Json()}};
}

Json score_criteria(const Plan& plan, const Campaign& campaign, std::size_t set,
                    const Operator* kind) {
  const std::vector<const SetVerdict*> verdicts = scored_verdicts(campaign, set, kind);
  Json json;
  for (const auto& [which, ending] : kinds_of_vector()) {
    const std::vector<const stats::DVector*> vectors = vectors_of(verdicts, which);
    json["d_score" + ending] = json_number(stats::d_score(vectors));
    json["d_distinct" + ending] = vectors.empty() ? Json() : Json(stats::count_distinct(vectors));
  }
  Damage damage;
  for (const SetVerdict* verdict : verdicts) damage += verdict->damage;
  json.update(describe_damage(damage, plan.subject().task));
  return json;
}

Json describe_score_posterior(const Plan& plan, const Campaign& campaign, std::size_t set) {
  const std::vector<const SetVerdict*> verdicts = scored_verdicts(campaign, set);
  std::vector<double> scores;
  for (const int kills : campaign.sets[set].resampled_kills)
    scores.push_back(kills / static_cast<double>(verdicts.size()));
  if (scores.empty() || verdicts.empty()) return nullptr;
  Json json{{"mean", stats::mean(scores)},
            {"interval", {stats::quantile(scores, 0.025), stats::quantile(scores, 0.975)}}};
  using enum stats::Likelihood;
  for (const stats::Likelihood wanted : {likely_killed, inconclusive, likely_not_killed}) {
    json[name_of(wanted)] = std::ranges::count_if(verdicts, [&](const SetVerdict* verdict) {
      return verdict->posterior && verdict->posterior->verdict(plan.settings().bands) == wanted;
    });
  }
  return json;
}

Json describe_telling_inputs(const Plan& plan, const Campaign& campaign, std::size_t set) {
  const std::vector<const stats::DVector*> vectors =
      vectors_of(scored_verdicts(campaign, set), &stats::DVectors::corrected);
  if (vectors.empty()) return nullptr;
  const ScoredSet& scored = campaign.sets[set];
  const Task& task = plan.subject().task;
  Json list = Json::array();
  for (const auto& [input, mutants, groups] : stats::most_telling_inputs(vectors, listed_inputs)) {
    const std::span<const float> target =
        scored.targets_in(plan.subject()).subspan(input * task.target_width(), task.target_width());
    list.push_back({{"input", scored.rows.empty() ? input : scored.rows[input]},
                    {"target", task.is_classification()
                                   ? Json(task.class_name(static_cast<std::size_t>(target[0])))
                                   : Json(std::vector(target.begin(), target.end()))},
                    {"mutants", mutants},
                    {"distinct", groups}});
  }
  return list;
}

Json summarize_redundancy(const Plan& plan, const Campaign& campaign) {
  if (plan.settings().early_stop) return nullptr;
  const auto count = [&](auto counts) { return std::ranges::count_if(campaign.mutants, counts); };
  return {{"set", campaign.sets[campaign.triviality_set()].name},
          {"tolerance", json_number(campaign.tolerance)},
          {"killed", count(&JudgedMutant::is_killed_by_any_set)},
          {"trivial", count([](const JudgedMutant& judged) {
             return is_trivial(judged) && judged.is_killed_by_any_set();
           })},
          {"redundant",
           count([](const JudgedMutant& judged) { return judged.redundant_to.has_value(); })}};
}

}  // namespace deepassay::mutation
