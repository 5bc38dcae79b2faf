#include "methods/generation/generator.hpp"

#include <algorithm>

#include "core/not_applicable.hpp"

namespace deepassay::generation {
namespace {

Budget share_of(Budget budget, std::size_t index, std::size_t count) {
  if (budget.seconds) *budget.seconds /= static_cast<double>(count);
  if (budget.evaluations) budget.evaluations = (*budget.evaluations + count - 1 - index) / count;
  return budget;
}

std::vector<MapCell> targets_of(const MappedModel& mapped, const std::optional<MapCell>& given) {
  if (given) return {*given};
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

void require_seeds(const MappedModel& mapped) {
  if (!mapped.seeds.empty()) return;
  throw NotApplicable(
      "the model fails on all of the {}, so there is no seed to start from; see 'deepassay check'",
      count_of(mapped.measured.rows.size(), "studied input"));
}

Generator::Generator(const MappedModel& model_map, const std::optional<MapCell>& target)
    : mapped(model_map),
      space(mapped.settings().space.value_or(std::string(mapped.measured.type->space))),
      tools(mapped, space) {
  const GenerationSettings& settings = mapped.settings();
  const std::vector<MapCell> targets = targets_of(mapped, target);
  for (const MapCell& cell : targets) {
    SearchRun::SearchPlan plan{"", cell, share_of(settings.budget, targets.size(), targets.size()),
                     settings.until_full};
    std::deque<SearchRun>& runs = targets.emplace_back(cell).runs;
    for (const std::string& search : settings.searches) {
      plan.search = search;
      mapped.measured.context.announce(fmt::format("searching for target {} of {} with {}",
                                                 targets.size(), targets.size(), search));
      runs.emplace_back(mapped, tools, plan).run();
      if (was_interrupted()) return;
      plan.budget = {.evaluations = runs[0].evaluations};
      plan.until_full = false;
    }
  }
}

bool Generator::was_interrupted() const {
  return targets.back().runs.back().ending() == "interrupted";
}

std::vector<const Candidate*> Generator::failures() const {
  std::vector<const Candidate*> all;
  for (const TargetSearches& run : targets) {
    for (const Candidate& member : run.runs[0].archive.members()) all.push_back(&member);
  }
  return all;
}

}  // namespace deepassay::generation
