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

std::vector<MapCell> default_targets(const MappedModel& mapped) {
  std::vector<MapCell> drawn = draw_targets(mapped.map, mapped.stream().child("targets"));
  if (!drawn.empty()) return drawn;
  if (mapped.map.reached.empty())
    throw InputError("no input lies within the map's bounds; widen them");
  // Every cell is filled and none has a failure, so the thinnest is the one to test.
  return {std::ranges::min_element(mapped.map.reached, {}, [](const auto& entry) {
            return entry.second.inputs;
          })->first};
}

}  // namespace

Generator::Generator(const MappedModel& model, const std::optional<MapCell>& target)
    : mapped(model),
      space(mapped.settings().space.value_or(mapped.measured.type->space)),
      tools(mapped, space) {
  const GenerationSettings& settings = mapped.settings();
  const std::vector<MapCell> cells = target ? std::vector{*target} : default_targets(mapped);
  for (const MapCell& cell : cells) {
    SearchPlan plan{"", cell, budget_part(settings.budget, targets.size(), cells.size()),
                    settings.until_full};
    std::deque<SearchRun>& runs = targets.emplace_back(cell).runs;
    for (const std::string& search : settings.searches) {
      plan.search = search;
      mapped.measured.context.announce(fmt::format("searching for target {} of {} with {}",
                                                   targets.size(), cells.size(), search));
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
