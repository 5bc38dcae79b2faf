#include "training/edits/groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "stats/describe.hpp"

namespace deepassay {

Grouping Grouping::of(const Task& task, const DataView& data, bool around_zero) {
  if (!task.levels.empty()) return {.classes = task.levels.size(), .levels = task.levels};
  Grouping grouping{.classes = task.classes};
  if (task.is_classification()) return grouping;
  for (std::size_t axis = 0; axis < std::min<std::size_t>(2, task.outputs); ++axis) {
    std::vector<double> values(data.size());
    for (std::size_t row = 0; row < data.size(); ++row) values[row] = data.target(row)[axis];
    if (!around_zero) {
      grouping.middles.push_back({stats::quantile(values, 0.16), stats::quantile(values, 0.84)});
      continue;
    }
    // With two targets, DeepCrime counts the upper end as high.
    const double deviation = stats::population_deviation(values);
    grouping.middles.push_back(
        {-deviation, task.outputs == 1 ? deviation : std::nextafter(deviation, -deviation)});
  }
  return grouping;
}

std::vector<std::vector<std::size_t>> Grouping::split(const DataView& data) const {
  const std::size_t buckets = middles.size() == 1 ? 3 : 9;
  std::vector<std::vector<std::size_t>> groups(classes > 0 ? classes : buckets);
  for (std::size_t position = 0; position < data.size(); ++position) {
    const std::span<const float> target = data.target(position);
    std::size_t group = classes > 0 && levels.empty() ? static_cast<std::size_t>(target[0]) : 0;
    if (!levels.empty()) group = std::ranges::lower_bound(levels, target[0]) - levels.begin();
    for (std::size_t axis = 0; axis < middles.size(); ++axis) {
      group = (group * 3) + (target[axis] >= middles[axis].low ? 1 : 0) +
              (target[axis] > middles[axis].high ? 1 : 0);
    }
    groups[group].push_back(position);
  }
  return groups;
}

std::string Grouping::describe(std::size_t group, const Task& task) const {
  if (!levels.empty()) return fmt::format("the target {:.4g}", levels[group]);
  if (classes > 0) return "class " + task.class_name(group);
  const auto range = [&](std::size_t axis, std::size_t bucket) {
    const Middle& middle = middles[axis];
    if (bucket == 1) return fmt::format("from {:.4g} to {:.4g}", middle.low, middle.high);
    return bucket == 0 ? fmt::format("below {:.4g}", middle.low)
                       : fmt::format("above {:.4g}", middle.high);
  };
  if (middles.size() == 1) return "targets " + range(0, group);
  return fmt::format("a first target {} and a second {}", range(0, group / 3), range(1, group % 3));
}

void to_json(Json& json, const Grouping& grouping) {
  json = {{"classes", grouping.classes}, {"middles", Json::array()}};
  for (const auto& [low, high] : grouping.middles) json["middles"].push_back({low, high});
  if (!grouping.levels.empty()) json["levels"] = grouping.levels;
}

}  // namespace deepassay
