#include "methods/generation/results.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "methods/generation/diversity.hpp"
#include "methods/generation/second_opinion.hpp"
#include "stats/describe.hpp"

namespace deepassay::generation {
namespace {

constexpr std::size_t most_explored_shown = 60;

Json describe_feature(const Feature& feature, const Scale& scale) {
  Json ranges = Json::array();
  for (int cell = 0; cell < scale.cells; ++cell)
    ranges.push_back({scale.range_of(cell).low, scale.range_of(cell).high});
  return {{"name", feature.name}, {"meaning", feature.meaning}, {"bounds", {scale.low, scale.high}},
          {"whole", scale.whole}, {"levels", feature.levels},   {"ranges", ranges}};
}

Json describe_cell(const FeatureMap& map, const Cell& cell, std::size_t all_inputs) {
  const CellCount count = map.at(cell);
  const bool is_reached = count.inputs > 0;
  return {{"cell", cell},
          {"inputs", count.inputs},
          {"failures", count.failures},
          {"rate", is_reached ? Json(count.rate()) : Json()},
          {"interval", is_reached ? Json{count.interval().low, count.interval().high} : Json()},
          {"shade", name_of(count.shade())},
          {"thin", map.is_thin(count, all_inputs)},
          {"highlighted", count.is_highlighted()}};
}

Json describe_map(const FeatureMap& map) {
  const CellCount total = map.total();
  Json cells = Json::array();
  for (const auto& [cell, count] : map.reached)
    cells.push_back(describe_cell(map, cell, total.inputs));
  return {{"inputs", total.inputs},
          {"failures", total.failures},
          {"outside", map.outside.inputs},
          {"outside_failures", map.outside.failures},
          {"cells", std::move(cells)}};
}

Json describe_study(const Study& study) {
  const Survey& survey = study.survey;
  const Settings& settings = study.settings();
  const Task& task = study.examiner.task();
  Names classes;
  while (classes.size() < task.classes) classes.push_back(task.class_name(classes.size()));
  return {{"settings",
           {{"set", study.examiner.subject().sets[settings.set].name},
            {"domain", survey.type != nullptr ? Json(survey.type->name) : Json()},
            {"threshold", json_number(study.examiner.threshold())},
            {"edges", settings.published_edges ? "deepatash" : "even"},
            {"guards", settings.guards == Guards::strict ? "strict" : "paper"},
            {"ramp", settings.ramp},
            {"strength", settings.strength},
            {"population", settings.population},
            {"budget", json_number(settings.budget.seconds)},
            {"evaluations",
             settings.budget.evaluations ? Json(*settings.budget.evaluations) : Json()}}},
          {"class", settings.label ? Json(*settings.label) : Json()},
          {"classes", classes},
          {"features",
           {describe_feature(survey.features[0], survey.grid.scales[0]),
            describe_feature(survey.features[1], survey.grid.scales[1])}},
          {"seeds", study.seeds.size()},
          {"map", describe_map(study.map)}};
}

Json describe_effort(const Trial& trial) {
  return {{"search", trial.plan.search},
          {"evaluations", trial.evaluations},
          {"ended", trial.ending()},
          {"timing",
           {{"seconds", trial.seconds},
            {"model_seconds", trial.model_seconds},
            {"search_seconds", trial.search_seconds}}}};
}

Json describe_failure(const Study& study, const Candidate& failure, const SecondOpinion& opinion) {
  const Specimen& form = *failure.form;
  const std::optional<bool> doubted = opinion.doubts(form);
  const std::optional<Cell> cell = study.survey.grid.cell_of(failure.measures);
  const std::span<const float> target = study.examiner.target(form.seed);
  Json described{{"seed_row", form.seed},
                 {"values", study.survey.grid.values_of(failure.measures)},
                 {"cell", cell ? Json(*cell) : Json()},
                 {"target", std::vector(target.begin(), target.end())},
                 {"prediction", failure.prediction},
                 {"doubted", doubted ? Json(*doubted) : Json()},
                 {"vetted", study.settings().guards == Guards::strict && opinion.confirms(form)}};
  described.update(study.domain().show(form, study.origin(form)));
  return described;
}

Json describe_search(const Trial& trial) {
  std::set<std::size_t> seeds;
  std::vector<double> distances;
  for (const Candidate& member : trial.archive.members()) {
    seeds.insert(member.form->seed);
    distances.push_back(member.sparseness);
  }
  Json described = describe_effort(trial);
  described.update(
      {{"close", distances.size()},
       {"on_target", trial.archive.on_target()},
       {"nearest", trial.nearest < std::numeric_limits<int>::max() ? Json(trial.nearest) : Json()},
       {"distinct_seeds", seeds.size()},
       {"mean_nearest_distance", distances.size() > 1 ? Json(stats::mean(distances)) : Json()}});
  return described;
}

Json describe_target(const Campaign& campaign, const TargetRun& run, const SecondOpinion& opinion) {
  const Study& study = campaign.study;
  const Archive& archive = run.trials[0].archive;
  Json described{{"before", describe_cell(study.map, run.target, study.map.total().inputs)},
                 {"cell", run.target},
                 {"close", archive.members().size()},
                 {"on_target", archive.on_target()},
                 {"searches", Json::array()},
                 {"layout", Json::array()},
                 {"failures", Json::array()}};
  const Pool close(campaign, run, 1);
  const Pool on_target(campaign, run, 0);
  for (std::size_t trial = 0; trial < run.trials.size(); ++trial) {
    Json search = describe_search(run.trials[trial]);
    search.update({{"close_diversity", close.share_of(trial)},
                   {"on_target_diversity", on_target.share_of(trial)}});
    described["searches"].push_back(std::move(search));
  }
  for (std::size_t i = 0; i < close.spots.size(); ++i) {
    described["layout"].push_back({{"search", close.trials[i]},
                                   {"cluster", close.clusters[i]},
                                   {"x", close.spots[i].real()},
                                   {"y", close.spots[i].imag()}});
  }
  for (const Candidate& member : archive.members())
    described["failures"].push_back(describe_failure(study, member, opinion));
  return described;
}

}  // namespace

Json map_result(const Study& study, const Trial* explorer) {
  Json result = describe_study(study);
  const FeatureMap& map = explorer != nullptr ? explorer->explored : study.map;
  result["suggested_targets"] = Json::array();
  for (const Cell& cell : draw_targets(map, study.stream().child("targets")))
    result["suggested_targets"].push_back(describe_cell(map, cell, map.total().inputs));
  result["exploration"] = nullptr;
  if (explorer == nullptr) return result;
  Json exploration = describe_effort(*explorer);
  const std::vector<Candidate>& elites = explorer->failing_elites;
  exploration.update(
      {{"map", describe_map(map)}, {"failing_elites", elites.size()}, {"failures", Json::array()}});
  const SecondOpinion opinion(study);
  const std::size_t shown = std::min(elites.size(), most_explored_shown);
  for (std::size_t i = 0; i < shown; ++i)
    exploration["failures"].push_back(
        describe_failure(study, elites[i * elites.size() / shown], opinion));
  result["exploration"] = std::move(exploration);
  return result;
}

Json generation_result(const Campaign& campaign) {
  const Study& study = campaign.study;
  const std::vector<const Candidate*> failures = campaign.failures();
  Json result{{"close", failures.size()},
              {"on_target",
               std::ranges::count_if(
                   failures, [](const Candidate* failure) { return failure->bearing.cells == 0; })},
              {"interrupted", campaign.was_interrupted()}};
  result.update(describe_study(study));
  result["settings"].update(
      {{"space", campaign.space},
       {"archive", study.settings().archive.value_or(study.survey.type->archive)},
       {"until_full", study.settings().until_full}});
  FeatureMap after = study.map;
  for (const Candidate* failure : failures) after.add(failure->measures, true);
  result["map_after"] = describe_map(after);
  const SecondOpinion opinion(study);
  for (const TargetRun& run : campaign.runs)
    result["targets"].push_back(describe_target(campaign, run, opinion));
  return result;
}

}  // namespace deepassay::generation
