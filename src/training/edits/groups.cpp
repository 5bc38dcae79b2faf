#include "training/edits/groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "stats/describe.hpp"

namespace deepassay {

namespace {

double mean_target(std::span<const float> target) {
  return stats::mean(std::vector<double>(target.begin(), target.end()));
}

Grouping by_labels(const Task& task, const DataView& data) {
  Grouping grouping{.holders = std::vector<std::size_t>(task.named_classes()),
                    .has_masks = task.is_segmentation(),
                    .ignored_label = task.masks.ignored_label};
  for (std::size_t row = 0; row < data.size(); ++row) {
    const std::vector<bool> has = grouping.labels_in(data.target(row));
    for (std::size_t label = 0; label < has.size(); ++label)
      grouping.holders[label] += has[label] ? 1 : 0;
  }
  return grouping;
}

std::size_t rarest_label(const Grouping& grouping, std::span<const float> target) {
  const std::vector<bool> has = grouping.labels_in(target);
  std::size_t rarest = has.size();
  for (std::size_t label = 0; label < has.size(); ++label) {
    if (has[label] && (rarest == has.size() || grouping.holders[label] < grouping.holders[rarest]))
      rarest = label;
  }
  return rarest;
}

}  // namespace

Grouping Grouping::of(const Task& task, const DataView& data, bool around_zero) {
  if (!task.levels.empty()) return {.classes = task.levels.size(), .levels = task.levels};
  if (task.is_multilabel || task.is_segmentation()) return by_labels(task, data);
  Grouping grouping{.classes = task.classes, .by_mean = task.is_forecast()};
  if (task.is_classification()) return grouping;
  const std::size_t axes = grouping.by_mean ? 1 : std::min<std::size_t>(2, task.outputs);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    std::vector<double> values(data.size());
    for (std::size_t row = 0; row < data.size(); ++row)
      values[row] = grouping.by_mean ? mean_target(data.target(row)) : data.target(row)[axis];
    if (!around_zero) {
      grouping.middles.push_back({stats::quantile(values, 0.16), stats::quantile(values, 0.84)});
      continue;
    }
    // With two targets, DeepCrime counts the upper end as high.
    const double deviation = stats::population_deviation(values);
    grouping.middles.push_back(
        {-deviation, axes == 1 ? deviation : std::nextafter(deviation, -deviation)});
  }
  return grouping;
}

std::vector<bool> Grouping::labels_in(std::span<const float> target) const {
  std::vector<bool> has(holders.size());
  for (std::size_t i = 0; i < target.size(); ++i) {
    if (!has_masks) has[i] = target[i] == 1;
    if (has_masks && target[i] != ignored_label) has[static_cast<std::size_t>(target[i])] = true;
  }
  return has;
}

std::vector<std::vector<std::size_t>> Grouping::split(const DataView& data) const {
  if (!holders.empty()) {
    std::vector<std::vector<std::size_t>> groups(holders.size() + 1);
    for (std::size_t position = 0; position < data.size(); ++position)
      groups[rarest_label(*this, data.target(position))].push_back(position);
    return groups;
  }
  const std::size_t buckets = middles.size() == 1 ? 3 : 9;
  std::vector<std::vector<std::size_t>> groups(classes > 0 ? classes : buckets);
  for (std::size_t position = 0; position < data.size(); ++position) {
    const std::span<const float> target = data.target(position);
    std::size_t group = classes > 0 && levels.empty() ? static_cast<std::size_t>(target[0]) : 0;
    if (!levels.empty()) group = std::ranges::lower_bound(levels, target[0]) - levels.begin();
    for (std::size_t axis = 0; axis < middles.size(); ++axis) {
      const double value = by_mean ? mean_target(target) : target[axis];
      group =
          (group * 3) + (value >= middles[axis].low ? 1 : 0) + (value > middles[axis].high ? 1 : 0);
    }
    groups[group].push_back(position);
  }
  return groups;
}

std::string Grouping::describe(std::size_t group, const Task& task) const {
  if (!levels.empty()) return fmt::format("the target {:.4g}", levels[group]);
  if (!holders.empty() && group == holders.size()) return "no label";
  if (task.is_multilabel) return "label " + task.class_name(group);
  if (classes > 0 || has_masks) return "class " + task.class_name(group);
  const auto range = [&](std::size_t axis, std::size_t bucket) {
    const Middle& middle = middles[axis];
    if (bucket == 1) return fmt::format("from {:.4g} to {:.4g}", middle.low, middle.high);
    return bucket == 0 ? fmt::format("below {:.4g}", middle.low)
                       : fmt::format("above {:.4g}", middle.high);
  };
  if (middles.size() == 1) return (by_mean ? "a mean target " : "targets ") + range(0, group);
  return fmt::format("a first target {} and a second {}", range(0, group / 3), range(1, group % 3));
}

void to_json(Json& json, const Grouping& grouping) {
  json = {{"classes", grouping.classes}, {"middles", Json::array()}};
  for (const auto& [low, high] : grouping.middles) json["middles"].push_back({low, high});
  if (!grouping.levels.empty()) json["levels"] = grouping.levels;
  if (grouping.by_mean) json["by_mean"] = true;
  if (!grouping.holders.empty()) json["holders"] = grouping.holders;
}

}  // namespace deepassay
