#include "methods/generation/summarise.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "data/masks.hpp"
#include "project/presentation.hpp"
#include "stats/describe.hpp"
#include "stats/tsne.hpp"

namespace deepassay::generation {
namespace {

/// An exploration can keep thousands of failures, and each one in the result carries two images.
constexpr std::size_t most_explored_shown = 60;
/// A map shows this many of the set's own failures, of which a few come from each cell.
constexpr std::size_t most_failing_shown = 16;
constexpr std::size_t most_shown_of_cell = 4;
/// The cost of exact t-SNE grows with the square of the number of points.
constexpr std::size_t most_laid_out = 400;

FeatureSummary summarise_feature(const Feature& feature, const Scale& scale) {
  FeatureSummary summary{
      feature.name, feature.meaning, {scale.low, scale.high}, scale.whole, feature.levels};
  summary.is_date = feature.is_date;
  for (int cell = 0; cell < scale.cells; ++cell)
    summary.ranges.push_back({scale.range_of(cell).low, scale.range_of(cell).high});
  return summary;
}

CellSummary summarise_cell(const FeatureMap& map, const MapCell& cell, std::size_t all_inputs) {
  const CellCount count = map.at(cell);
  CellSummary summary{.cell = cell,
                      .inputs = count.inputs,
                      .failures = count.failures,
                      .shade = count.shade(),
                      .thin = map.is_thin(count, all_inputs),
                      .highlighted = count.is_highlighted()};
  if (count.inputs == 0) return summary;
  summary.rate = count.rate();
  summary.interval = {count.interval().low, count.interval().high};
  return summary;
}

MapSummary summarise_map(const FeatureMap& map) {
  const CellCount total = map.total();
  MapSummary summary{total.inputs, total.failures, map.outside.inputs, map.outside.failures};
  for (const auto& [cell, count] : map.reached)
    summary.cells.push_back(summarise_cell(map, cell, total.inputs));
  return summary;
}

void summarise_mapping(const MappedSet& mapped, MappingResult& result) {
  const MeasuredSet& measured = mapped.measured;
  const GenerationSettings& settings = mapped.settings();
  result.settings = {.set = mapped.subject().sets[settings.set].name,
                     .threshold = mapped.threshold,
                     .edges = settings.edges,
                     .guards = settings.guards,
                     .ramp = settings.ramp,
                     .strength = settings.strength,
                     .population = settings.population,
                     .budget = settings.budget,
                     .has_own_map = settings.has_own_map,
                     .has_own_threshold = settings.section.find("threshold") != nullptr};
  if (measured.type != nullptr) result.settings.domain = measured.type->name;
  result.studied_class = settings.label;
  const Task& task = mapped.subject().task;
  for (std::size_t label = 0; label < task.classes; ++label)
    result.classes.push_back(task.class_name(label));
  if (task.is_multilabel || task.is_segmentation())
    result.failure_meaning = task.failure(mapped.threshold.value_or(0));
  for (std::size_t axis = 0; axis < 2; ++axis)
    result.features[axis] = summarise_feature(measured.features[axis], measured.grid.scales[axis]);
  const auto has_values = [](const FeatureValues& both) { return !std::isnan(both[0] + both[1]); };
  result.seeds = std::ranges::count_if(measured.measures, has_values) -
                 std::ranges::count_if(mapped.failures, [&](const MappedSet::Failure& failure) {
                   return has_values(measured.measures[failure.position]);
                 });
  result.map = summarise_map(mapped.map);
}

/// Takes a few failures from each cell, the worst cell first.
std::vector<FailingInput> failing_inputs(const MappedSet& mapped, const MapSummary& map) {
  const MeasuredSet& measured = mapped.measured;
  const std::optional<Picture>& picture = measured.spaces[0].picture;
  const std::optional<Names> texts = texts_of(measured.context.project, mapped.settings().set);
  std::vector<FailingInput> shown;
  for (const CellSummary& cell : map.worst_cells(most_failing_shown)) {
    const std::size_t end = std::min(shown.size() + most_shown_of_cell, most_failing_shown);
    for (const MappedSet::Failure& failure : mapped.failures) {
      if (shown.size() == end) break;
      if (measured.grid.cell_of(measured.measures[failure.position]) != cell.cell) continue;
      const std::size_t row = measured.rows[failure.position];
      FailingInput& input =
          shown.emplace_back(row, cell.cell,
                             describe_failure(mapped.subject().task, mapped.target(row),
                                              failure.prediction, failure.error));
      if (picture)
        input.png = thumbnail(*picture, stored_samples(measured.context.input(), {&row, 1}));
      if (texts) input.text = (*texts)[row];
    }
  }
  return shown;
}

SearchEffort effort_of(const SearchRun& run) {
  return {run.plan.search, run.evaluations, run.ending().value_or(SearchEnd::exhausted),
          run.timing};
}

GeneratedFailure summarise_failure(const MappedModel& mapped, const Candidate& failure,
                                   const ReferenceClassifier& reference) {
  const Genome& genome = *failure.genome;
  const std::span<const float> target = mapped.evaluator.target(genome.seed);
  const Task& task = mapped.evaluator.task();
  GeneratedFailure summary{
      .seed_row = genome.seed,
      .values = mapped.measured.grid.values_of(failure.measures),
      .cell = mapped.measured.grid.cell_of(failure.measures),
      .target = {target.begin(), target.end()},
      .prediction = failure.prediction,
      .doubted = reference.doubts(genome),
      .vetted = mapped.settings().guards == Guards::strict && reference.confirms(genome),
      .preview = mapped.domain().show(genome, mapped.origin(genome))};
  if (task.is_classification() || task.is_regression()) return summary;
  const double error =
      task.is_segmentation() ? mask_error(overlaps_of(task.masks, failure.prediction, target)) : 0;
  summary.mistake = describe_failure(task, target, failure.prediction, error);
  // Masks would make the result huge, and the saved failures have them.
  if (task.is_segmentation()) summary.target = summary.prediction = {};
  return summary;
}

/// Lays out all searches' failures within `most_cells` of the target together, and clusters them.
std::vector<LayoutDot> lay_out(const Generator& generator, const TargetSearches& target,
                               int most_cells) {
  std::vector<std::pair<std::size_t, const Genome*>> all;
  for (std::size_t search = 0; search < target.runs.size(); ++search) {
    for (const Candidate& member : target.runs[search].archive.members()) {
      if (member.to_target.cells <= most_cells) all.emplace_back(search, member.genome.get());
    }
  }
  std::vector<LayoutDot> dots(std::min(all.size(), most_laid_out));
  std::vector<std::vector<float>> vectors;
  for (std::size_t i = 0; i < dots.size(); ++i) {
    const auto [search, genome] = all[i * all.size() / dots.size()];
    dots[i].search = search;
    vectors.push_back(generator.tools.for_layout(*genome));
  }
  const Stream stream = generator.mapped.stream().child("pool");
  const std::vector<stats::Point> points = stats::tsne(vectors, 1, stream.child("layout"));
  const std::vector<std::size_t> clusters = stats::best_clusters(points, stream.child("clusters"));
  for (std::size_t i = 0; i < dots.size(); ++i)
    dots[i] = {dots[i].search, clusters[i], points[i].real(), points[i].imag()};
  return dots;
}

/// DeepAtash's TCD or TTD: the fraction of the clusters in which a search has a failure.
double cluster_coverage(std::span<const LayoutDot> dots, std::size_t search) {
  std::set<std::size_t> occupied;
  std::size_t clusters = 1;
  for (const LayoutDot& dot : dots) {
    if (dot.search == search) occupied.insert(dot.cluster);
    clusters = std::max(clusters, dot.cluster + 1);
  }
  return static_cast<double>(occupied.size()) / static_cast<double>(clusters);
}

SearchSummary summarise_search(const SearchRun& run) {
  std::set<std::size_t> seeds;
  std::vector<double> distances;
  for (const Candidate& member : run.archive.members()) {
    seeds.insert(member.genome->seed);
    distances.push_back(member.sparseness);
  }
  return {effort_of(run),
          distances.size(),
          run.archive.on_target(),
          run.nearest,
          seeds.size(),
          distances.size() > 1 ? std::optional(stats::mean(distances)) : std::nullopt};
}

TargetSummary summarise_target(const Generator& generator, const TargetSearches& target,
                               const ReferenceClassifier& reference) {
  const MappedModel& mapped = generator.mapped;
  const FailureArchive& archive = target.runs[0].archive;
  TargetSummary summary{
      .before = summarise_cell(mapped.map, target.cell, mapped.map.total().inputs),
      .cell = target.cell,
      .close = archive.members().size(),
      .on_target = archive.on_target(),
      .layout = lay_out(generator, target, 1)};
  if (target.slice) {
    const stats::FailureCount& inside = target.slice->found.contrast.inside;
    const CellCount count{static_cast<std::size_t>(inside.rows),
                          static_cast<std::size_t>(inside.failures)};
    summary.before = summarise_cell({mapped.map.grid, {{target.cell, count}}}, target.cell, 0);
    summary.slice = target.slice->description;
  }
  const std::vector<LayoutDot> on_target = lay_out(generator, target, 0);
  for (std::size_t i = 0; i < target.runs.size(); ++i) {
    SearchSummary& search = summary.searches.emplace_back(summarise_search(target.runs[i]));
    search.close_diversity = cluster_coverage(summary.layout, i);
    search.on_target_diversity = cluster_coverage(on_target, i);
  }
  for (const Candidate& member : archive.members())
    summary.failures.push_back(summarise_failure(mapped, member, reference));
  return summary;
}

}  // namespace

MapResult map_result(const MappedSet& mapped, const SearchRun* explorer) {
  MapResult result;
  summarise_mapping(mapped, result);
  result.failing_inputs = failing_inputs(mapped, result.map);
  const FeatureMap& map = explorer != nullptr ? explorer->explored : mapped.map;
  for (const MapCell& cell : draw_targets(map, mapped.stream().child("targets")))
    result.suggested_targets.push_back(summarise_cell(map, cell, map.total().inputs));
  if (explorer == nullptr) return result;
  const std::vector<Candidate>& elites = explorer->failing_elites;
  Exploration& exploration =
      result.exploration.emplace(effort_of(*explorer), summarise_map(map), elites.size());
  const ReferenceClassifier& reference = explorer->tools().reference;
  const std::size_t shown = std::min(elites.size(), most_explored_shown);
  for (std::size_t i = 0; i < shown; ++i)
    exploration.failures.push_back(
        summarise_failure(explorer->mapped, elites[i * elites.size() / shown], reference));
  return result;
}

GenerationResult generation_result(const Generator& generator) {
  const MappedModel& mapped = generator.mapped;
  GenerationResult result;
  summarise_mapping(mapped, result);
  result.settings.of_archive = {generator.space, mapped.archive_size(),
                                mapped.settings().until_full};
  result.interrupted = generator.was_interrupted();
  FeatureMap after = mapped.map;
  for (const Candidate& failure : generator.failures()) after.add(failure.measures, true);
  result.map_after = summarise_map(after);
  const ReferenceClassifier& reference = generator.tools.reference;
  for (const TargetSearches& target : generator.targets) {
    result.targets.push_back(summarise_target(generator, target, reference));
    result.close += result.targets.back().close;
    result.on_target += result.targets.back().on_target;
  }
  return result;
}

}  // namespace deepassay::generation
