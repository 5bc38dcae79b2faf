#include "methods/generation/campaign.hpp"

#include <algorithm>

#include "core/not_applicable.hpp"

namespace deepassay::generation {
namespace {

Budget share_of(Budget budget, std::size_t index, std::size_t count) {
  if (budget.seconds) *budget.seconds /= static_cast<double>(count);
  if (budget.evaluations) budget.evaluations = (*budget.evaluations + count - 1 - index) / count;
  return budget;
}

std::vector<Cell> targets_of(const Study& study, const std::optional<Cell>& given) {
  if (given) return {*given};
  std::vector<Cell> drawn = draw_targets(study.map, study.stream().child("targets"));
  if (!drawn.empty()) return drawn;
  if (study.map.reached.empty())
    throw InputError("no input lies within the map's bounds; widen them");
  // Every cell is filled and none has a failure, so the thinnest is the one to test.
  return {std::ranges::min_element(study.map.reached, {}, [](const auto& entry) {
            return entry.second.inputs;
          })->first};
}

}  // namespace

void require_seeds(const Study& study) {
  if (!study.seeds.empty()) return;
  throw NotApplicable(
      "the model fails on all of the {}, so there is no seed to start from; see 'deepassay check'",
      count_of(study.survey.rows.size(), "studied input"));
}

Campaign::Campaign(const Study& studied, const std::optional<Cell>& target)
    : study(studied),
      space(study.settings().space.value_or(std::string(study.survey.type->space))),
      instruments(study, space) {
  const Settings& settings = study.settings();
  const std::vector<Cell> targets = targets_of(study, target);
  for (const Cell& cell : targets) {
    Trial::Plan plan{"", cell, share_of(settings.budget, runs.size(), targets.size()),
                     settings.until_full};
    std::deque<Trial>& trials = runs.emplace_back(cell).trials;
    for (const std::string& search : settings.searches) {
      plan.search = search;
      study.survey.workshop.announce(fmt::format("searching for target {} of {} with {}",
                                                 runs.size(), targets.size(), search));
      trials.emplace_back(study, instruments, plan).run();
      if (was_interrupted()) return;
      plan.budget = {.evaluations = trials[0].evaluations};
      plan.until_full = false;
    }
  }
}

bool Campaign::was_interrupted() const {
  return runs.back().trials.back().ending() == "interrupted";
}

std::vector<const Candidate*> Campaign::failures() const {
  std::vector<const Candidate*> all;
  for (const TargetRun& run : runs) {
    for (const Candidate& member : run.trials[0].archive.members()) all.push_back(&member);
  }
  return all;
}

}  // namespace deepassay::generation
