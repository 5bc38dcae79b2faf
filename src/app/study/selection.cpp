#include "app/study/selection.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "formats/bytes.hpp"

namespace deepassay::study {

ObservationSelection::ObservationSelection(const Setting& entry, Names factors,
                                           std::span<const StudyObservation> all)
    : factors_(std::move(factors)) {
  const auto rank = [&](const std::string& factor, const std::string& level) {
    ranks_[factor].emplace(plain_level(level), ranks_[factor].size());
  };
  if (const Setting* where = entry.find("where")) {
    for (const Setting& condition : where->entries()) {
      for (const std::string& level : condition.texts())
        rank(known(condition.name, condition), level);
    }
  }
  for (const StudyObservation& observation : all) {
    const auto is_met = [&](const auto& condition) {
      return condition.second.contains(plain_level(observation.level(condition.first)));
    };
    if (std::ranges::all_of(ranks_, is_met)) chosen_.push_back(&observation);
  }
  for (const auto& [factor, levels] : ranks_) {
    std::set<std::string> seen;
    for (const StudyObservation* observation : chosen_)
      seen.insert(plain_level(observation->level(factor)));
    for (const auto& [level, place] : levels) {
      if (!seen.contains(level)) unmatched_.push_back(fmt::format("{}: {}", factor, level));
    }
  }
  for (const StudyObservation* observation : chosen_) {
    for (const std::string& factor : factors_) rank(factor, observation->level(factor));
  }
}

const std::string& ObservationSelection::known(const std::string& factor,
                                               const Setting& place) const {
  const auto found = std::ranges::find(factors_, factor);
  if (found == factors_.end()) place.fail("{}", unknown_name("factor", factor, factors_));
  return *found;
}

Names ObservationSelection::factors_under(const Setting& entry, std::string_view key) const {
  const Setting* given = entry.find(key);
  if (given == nullptr) return {};
  Names names = given->texts();
  for (const std::string& name : names) known(name, *given);
  return names;
}

std::vector<ObservationGroup> ObservationSelection::group(const Observations& some,
                                                          const Names& by) const {
  std::map<std::vector<std::size_t>, ObservationGroup> groups;
  for (const StudyObservation* observation : some) {
    Names levels;
    std::vector<std::size_t> place;
    for (const std::string& factor : by)
      place.push_back(
          ranks_.at(factor).at(plain_level(levels.emplace_back(observation->level(factor)))));
    groups.try_emplace(place, ObservationGroup{levels})
        .first->second.members.push_back(observation);
  }
  std::vector<ObservationGroup> ordered;
  ordered.reserve(groups.size());
  for (auto& [place, group] : groups) ordered.push_back(std::move(group));
  return ordered;
}

std::vector<double> numbers_of(const Observations& some) {
  std::vector<double> numbers;
  for (const StudyObservation* observation : some) {
    const Json& value = observation->value;
    if (value.is_number() || value == "inf" || value == "-inf")
      numbers.push_back(number_from(value));
  }
  return numbers;
}

std::string plain_level(const std::string& level) {
  const std::optional<double> number = parse_number(level);
  // A double holds 15 digits, so longer numbers may be ids that it cannot tell apart.
  return number && level.size() < 16 ? format_number(*number) : level;
}

std::string joined_levels(Names levels) {
  std::erase(levels, "");
  return fmt::format("{}", fmt::join(levels, " "));
}

}  // namespace deepassay::study
