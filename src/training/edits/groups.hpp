#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "data/task.hpp"
#include "data/view.hpp"

namespace deepassay {

/// Sorts training rows into classes, or for regression into buckets that stand in for them: low,
/// middle and high for one target or a forecast's mean, and 3 x 3 of these for the first two of
/// more. A row with several labels, or with a mask, goes to its rarest one, or to a last group if
/// it has none.
struct Grouping {
  /// The middle bucket of one target, both ends included.
  struct Middle {
    double low = 0;
    double high = 0;
  };
  /// The number of classes is 0 for a regression.
  std::size_t classes = 0;
  std::vector<Middle> middles;
  /// The targets that stand for the classes of an ordinal task; see Task::levels.
  std::vector<float> levels;
  /// Whether the bucket goes by the mean of a row's targets.
  bool by_mean = false;
  /// How many rows have each label, or each class in their mask. Other tasks leave this empty.
  std::vector<std::size_t> holders;
  bool has_masks = false;
  std::optional<float> ignored_label;

  /// The middle runs between the 16% and 84% quantiles, one deviation either side of the mean for
  /// normal targets. With `around_zero` it is DeepCrime's: one deviation either side of 0.
  static Grouping of(const Task& task, const DataView& data, bool around_zero);

  /// Returns which labels a row has, or which classes its mask has.
  std::vector<bool> labels_in(std::span<const float> target) const;
  /// Returns the row positions of each group, including the empty groups.
  std::vector<std::vector<std::size_t>> split(const DataView& data) const;
  /// Returns text such as "class 3" or "targets above 4.5".
  std::string describe(std::size_t group, const Task& task) const;
};

void to_json(Json& json, const Grouping& grouping);

}  // namespace deepassay
