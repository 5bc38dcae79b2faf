#include "methods/generation/generator.hpp"

#include <algorithm>

namespace deepassay::generation {
namespace {

/// Returns part `index` of `count` nearly equal parts.
SearchBudget budget_part(SearchBudget budget, std::size_t index, std::size_t count) {
  if (budget.seconds) *budget.seconds /= static_cast<double>(count);
  if (budget.evaluations) budget.evaluations = (*budget.evaluations + count - 1 - index) / count;
  return budget;
}

std::vector<MapCell> drawn_cells(const MappedModel& mapped) {
  std::vector<MapCell> drawn = draw_targets(mapped.map, mapped.stream().child("targets"));
  if (!drawn.empty()) return drawn;
  if (mapped.map.reached.empty())
    throw InputError("no input lies within the map's bounds; widen them");
  // Every cell is filled and none has a failure, so the thinnest is the one to test.
  return {std::ranges::min_element(mapped.map.reached, {}, [](const auto& entry) {
            return entry.second.inputs;
          })->first};
}

/// Returns the weakest slices that have a seed. The whole set takes any place that is left.
std::vector<Slice> aimed_slices(const MappedModel& mapped) {
  constexpr std::size_t most_aimed = 3;
  std::vector<Slice> slices = SlicedSet(mapped).slices;
  if (const std::optional<std::size_t> number = mapped.settings().slice) {
    if (*number <= slices.size()) return {slices[*number - 1]};
    mapped.settings().section.at("slice").fail("the model has {}; see 'deepassay map'",
                                               count_of(slices.size(), "weak slice"));
  }
  std::erase_if(slices, [&](const Slice& slice) {
    return std::ranges::none_of(mapped.seeds,
                                [&](const Seed& seed) { return slice.holds(*seed.genome); });
  });
  slices.resize(std::min(slices.size(), most_aimed));
  if (slices.size() == most_aimed) return slices;
  const stats::FailureCount all{static_cast<double>(mapped.measured.rows.size()),
                                static_cast<double>(mapped.failures.size())};
  slices.push_back({.found = {.contrast = {all}}});
  return slices;
}

MapCell fullest_cell(const MeasuredSet& measured, const Slice& slice) {
  std::map<MapCell, std::size_t> counts{{MapCell{}, 0}};
  for (std::size_t i = 0; i < measured.rows.size(); ++i) {
    const std::optional<MapCell> cell = measured.grid.cell_of(measured.measures[i]);
    if (cell && slice.holds(*measured.genomes[i])) ++counts[*cell];
  }
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

std::deque<TargetSearches> chosen_targets(const MappedModel& mapped,
                                          const std::optional<MapCell>& given) {
  std::deque<TargetSearches> targets;
  if (given || mapped.settings().aim == Aim::cells) {
    for (const MapCell& cell : given ? std::vector{*given} : drawn_cells(mapped))
      targets.emplace_back(cell);
    return targets;
  }
  for (const Slice& slice : aimed_slices(mapped))
    targets.emplace_back(fullest_cell(mapped.measured, slice), slice);
  return targets;
}

}  // namespace

Generator::Generator(const MappedModel& model, const std::optional<MapCell>& target)
    : mapped(model),
      space(mapped.settings().space.value_or(mapped.measured.type->space)),
      tools(mapped, space) {
  const GenerationSettings& settings = mapped.settings();
  const std::deque<TargetSearches> chosen = chosen_targets(mapped, target);
  for (const TargetSearches& next : chosen) {
    SearchPlan plan{.budget = budget_part(settings.budget, targets.size(), chosen.size()),
                    .until_full = settings.until_full};
    auto& [cell, slice, runs] = targets.emplace_back(next.cell, next.slice);
    if (slice) {
      plan.slice = &*slice;
    } else {
      plan.target = cell;
    }
    for (const std::string& search : settings.searches) {
      plan.search = search;
      mapped.measured.context.announce(fmt::format("searching for target {} of {} with {}",
                                                   targets.size(), chosen.size(), search));
      runs.emplace_back(mapped, tools, plan).execute();
      if (was_interrupted()) return;
      plan.budget = {.evaluations = runs[0].evaluations};
      plan.until_full = false;
    }
  }
}

std::vector<Candidate> Generator::failures() const {
  std::vector<Candidate> all;
  for (const TargetSearches& target : targets)
    std::ranges::copy(target.runs[0].archive.members(), std::back_inserter(all));
  return all;
}

}  // namespace deepassay::generation
