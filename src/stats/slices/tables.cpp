#include "stats/slices/tables.hpp"

#include <algorithm>

namespace deepassay::stats {
namespace {

/// Visits the first and the last group of each range. A range follows the one that it extends.
template <class Visit>
void for_each_range(const FailureTable::Axis& axis, const Visit& visit) {
  for (std::size_t first = 0; first < axis.groups(); ++first) {
    const std::size_t end = axis.is_ordered ? axis.groups() : first + 1;
    for (std::size_t last = first; last < end; ++last) visit(first, last);
  }
}

}  // namespace

bool can_be_slice(const Contrast& contrast, bool is_one_category) {
  return contrast.inside.failures >= 5 && contrast.is_clearly_worse() &&
         contrast.inside.rows <= (is_one_category ? 9 : 1) * contrast.outside.rows;
}

bool needs_label(const FailureCount& both, const FailureCount& of_label,
                 const FailureCount& of_range, const FailureCount& all) {
  return !Contrast{of_range - both, all - of_range}.is_clearly_worse() &&
         2 * Contrast{of_range, all - of_range}.excess() >=
             Contrast{both, of_label - both}.excess();
}

double FailureTable::Axis::ranges() const {
  const auto count = static_cast<double>(groups());
  return is_ordered ? count * (count + 1) / 2 : count;
}

std::vector<std::uint16_t> FailureTable::Axis::groups_of(
    const BinnedFeature& binned, std::span<const std::uint32_t> rows) const {
  std::vector<std::uint16_t> group_of(binned.count + 1);
  for (std::size_t group = 0; group < starts.size(); ++group) {
    const std::size_t end = group < groups() ? starts[group + 1] : binned.count + 1;
    std::fill_n(&group_of[starts[group]], end - starts[group], static_cast<std::uint16_t>(group));
  }
  std::vector<std::uint16_t> found(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) found[i] = group_of[binned.bins[rows[i]]];
  return found;
}

FailureTable::FailureTable(std::vector<Axis> table_axes)
    : axes(std::move(table_axes)),
      height_(axes.size() == 2 ? axes[1].groups() + 1 : 1),
      cells_((axes[0].groups() + 1) * height_) {}

void FailureTable::add(std::span<const std::uint16_t> across, std::span<const std::uint16_t> up,
                       std::span<const float> weights, std::size_t failures) {
  const auto add_at = [&](const auto& cell_of) {
    for (std::size_t i = 0; i < failures; ++i) ++cell_of(i).failures;
    for (std::size_t i = 0; i < across.size(); ++i) cell_of(i).rows += weights[i];
  };
  if (axes.size() == 1) {
    add_at([&](std::size_t i) -> FailureCount& { return cells_[across[i]]; });
  } else {
    add_at([&](std::size_t i) -> FailureCount& { return cells_[(across[i] * height_) + up[i]]; });
  }
}

std::optional<FailureTable::Worst> FailureTable::worst(const FailureCount& all,
                                                       bool is_one_category,
                                                       double edge_cost) const {
  static const Axis whole{.starts = {0, 1}};
  const Axis& across = axes[0];
  const Axis& up = axes.size() == 2 ? axes[1] : whole;
  std::optional<Worst> best;
  const auto consider = [&](const FailureCount& inside, std::size_t left, std::size_t right,
                            std::size_t bottom, std::size_t top) {
    const Contrast contrast{inside, all - inside};
    if (!can_be_slice(contrast, is_one_category)) return;
    const int edges = (left > 0 ? 1 : 0) + (right + 1 < across.groups() ? 1 : 0);
    const double evidence = contrast.evidence() - (edge_cost * edges);
    if (best && evidence <= best->evidence) return;
    best = {{{across.feature, across.starts[left], across.starts[right + 1] - 1},
             {up.feature, up.starts[bottom], up.starts[top + 1] - 1}},
            contrast,
            evidence};
  };
  const bool has_label = across.is_label && axes.size() == 2;
  std::vector<FailureCount> of_all_labels(height_);
  for (std::size_t cell = 0; has_label && cell < cells_.size(); ++cell)
    of_all_labels[cell % height_] += cells_[cell];
  std::vector<FailureCount> band(height_);
  const auto search_band = [&](const FailureCount& of_band, std::size_t left, std::size_t right) {
    FailureCount inside;
    FailureCount of_range;
    for_each_range(up, [&](std::size_t bottom, std::size_t top) {
      if (top == bottom) inside = of_range = FailureCount();
      inside += band[top];
      of_range += of_all_labels[top];
      if (!has_label || needs_label(inside, of_band, of_range, all))
        consider(inside, left, right, bottom, top);
    });
  };
  FailureCount of_band;
  for_each_range(across, [&](std::size_t left, std::size_t right) {
    if (right == left) {
      std::ranges::fill(band, FailureCount());
      of_band = FailureCount();
    }
    for (std::size_t y = 0; y < height_; ++y) {
      band[y] += cells_[(right * height_) + y];
      of_band += cells_[(right * height_) + y];
    }
    search_band(of_band, left, right);
  });
  if (best) best->ranges.resize(axes.size());
  return best;
}

}  // namespace deepassay::stats
