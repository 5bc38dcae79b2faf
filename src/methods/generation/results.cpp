#include "methods/generation/results.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "methods/generation/diversity.hpp"
#include "methods/generation/reference_classifier.hpp"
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

Json describe_cell(const FeatureMap& map, const MapCell& cell, std::size_t all_inputs) {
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

Json describe_study(const MappedModel& mapped) {
  const MeasuredSet& measured = mapped.measured;
  const GenerationSettings& settings = mapped.settings();
  const Task& task = mapped.model.task();
  Names classes;
  while (classes.size() < task.classes) classes.push_back(task.class_name(classes.size()));
  return {{"settings",
           {{"set", mapped.model.subject().sets[settings.set].name},
            {"domain", measured.type != nullptr ? Json(measured.type->name) : Json()},
            {"threshold", json_number(mapped.model.threshold())},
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
           {describe_feature(measured.features[0], measured.grid.scales[0]),
            describe_feature(measured.features[1], measured.grid.scales[1])}},
          {"seeds", mapped.seeds.size()},
          {"map", describe_map(mapped.map)}};
}

Json describe_effort(const SearchRun& run) {
  return {{"search", run.plan.search},
          {"evaluations", run.evaluations},
          {"ended", run.ending()},
          {"timing",
           {{"seconds", run.seconds},
            {"model_seconds", run.model_seconds},
            {"search_seconds", run.search_seconds}}}};
}

Json describe_failure(const MappedModel& mapped, const Candidate& failure, const ReferenceClassifier& reference) {
  const Genome& genome = *failure.genome;
  const std::optional<bool> doubted = reference.doubts(genome);
  const std::optional<MapCell> cell = mapped.measured.grid.cell_of(failure.measures);
  const std::span<const float> target = mapped.model.target(genome.seed);
  Json described{{"seed_row", genome.seed},
                 {"values", mapped.measured.grid.values_of(failure.measures)},
                 {"cell", cell ? Json(*cell) : Json()},
                 {"target", std::vector(target.begin(), target.end())},
                 {"prediction", failure.prediction},
                 {"doubted", doubted ? Json(*doubted) : Json()},
                 {"vetted", mapped.settings().guards == Guards::strict && reference.confirms(genome)}};
  described.update(mapped.domain().show(genome, mapped.origin(genome)));
  return described;
}

Json describe_search(const SearchRun& run) {
  std::set<std::size_t> seeds;
  std::vector<double> distances;
  for (const Candidate& member : run.archive.members()) {
    seeds.insert(member.genome->seed);
    distances.push_back(member.sparseness);
  }
  Json described = describe_effort(run);
  described.update(
      {{"close", distances.size()},
       {"on_target", run.archive.on_target()},
       {"nearest", run.nearest < std::numeric_limits<int>::max() ? Json(run.nearest) : Json()},
       {"distinct_seeds", seeds.size()},
       {"mean_nearest_distance", distances.size() > 1 ? Json(stats::mean(distances)) : Json()}});
  return described;
}

Json describe_target(const Generator& generator, const TargetSearches& run, const ReferenceClassifier& reference) {
  const MappedModel& mapped = generator.mapped;
  const FailureArchive& archive = run.runs[0].archive;
  Json described{{"before", describe_cell(mapped.map, run.target, mapped.map.total().inputs)},
                 {"cell", run.target},
                 {"close", archive.members().size()},
                 {"on_target", archive.on_target()},
                 {"searches", Json::array()},
                 {"layout", Json::array()},
                 {"failures", Json::array()}};
  const FailureClusters close(generator, run, 1);
  const FailureClusters on_target(generator, run, 0);
  for (std::size_t run = 0; run < run.runs.size(); ++run) {
    Json search = describe_search(run.runs[run]);
    search.update({{"close_diversity", close.share_of(run)},
                   {"on_target_diversity", on_target.share_of(run)}});
    described["searches"].push_back(std::move(search));
  }
  for (std::size_t i = 0; i < close.spots.size(); ++i) {
    described["layout"].push_back({{"search", close.runs[i]},
                                   {"cluster", close.clusters[i]},
                                   {"x", close.spots[i].real()},
                                   {"y", close.spots[i].imag()}});
  }
  for (const Candidate& member : archive.members())
    described["failures"].push_back(describe_failure(mapped, member, reference));
  return described;
}

}  // namespace

Json map_result(const MappedModel& mapped, const SearchRun* explorer) {
  Json result = describe_study(mapped);
  const FeatureMap& map = explorer != nullptr ? explorer->explored : mapped.map;
  result["suggested_targets"] = Json::array();
  for (const MapCell& cell : draw_targets(map, mapped.stream().child("targets")))
    result["suggested_targets"].push_back(describe_cell(map, cell, map.total().inputs));
  result["exploration"] = nullptr;
  if (explorer == nullptr) return result;
  Json exploration = describe_effort(*explorer);
  const std::vector<Candidate>& elites = explorer->failing_elites;
  exploration.update(
      {{"map", describe_map(map)}, {"failing_elites", elites.size()}, {"failures", Json::array()}});
  const ReferenceClassifier reference(mapped);
  const std::size_t shown = std::min(elites.size(), most_explored_shown);
  for (std::size_t i = 0; i < shown; ++i)
    exploration["failures"].push_back(
        describe_failure(mapped, elites[i * elites.size() / shown], reference));
  result["exploration"] = std::move(exploration);
  return result;
}

Json generation_result(const Generator& generator) {
  const MappedModel& mapped = generator.mapped;
  const std::vector<const Candidate*> failures = generator.failures();
  Json result{{"close", failures.size()},
              {"on_target",
               std::ranges::count_if(
                   failures, [](const Candidate* failure) { return failure->to_target.cells == 0; })},
              {"interrupted", generator.was_interrupted()}};
  result.update(describe_study(mapped));
  result["settings"].update(
      {{"space", generator.space},
       {"archive", mapped.settings().archive.value_or(mapped.measured.type->archive)},
       {"until_full", mapped.settings().until_full}});
  FeatureMap after = mapped.map;
  for (const Candidate* failure : failures) after.add(failure->measures, true);
  result["map_after"] = describe_map(after);
  const ReferenceClassifier reference(mapped);
  for (const TargetSearches& run : generator.targets)
    result["targets"].push_back(describe_target(generator, run, reference));
  return result;
}

}  // namespace deepassay::generation
