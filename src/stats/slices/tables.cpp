#include "stats/slices/tables.hpp"

#include <algorithm>

namespace deepassay::stats {

bool can_be_slice(const Contrast& contrast, bool is_one_category) {
  return contrast.inside.failures >= 5 && contrast.is_clearly_worse() &&
         contrast.inside.rows <= (is_one_category ? 9 : 1) * contrast.outside.rows;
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
      passes_((axes[0].groups() + 1) * height_),
      failures_(passes_.size()) {}

void FailureTable::add(std::span<const std::uint16_t> across, std::span<const std::uint16_t> up,
                       std::size_t failures, int sign) {
  const auto count = [&, height = height_](std::int32_t* cells, std::size_t from, std::size_t to) {
    if (axes.size() == 1) {
      for (std::size_t i = from; i < to; ++i) cells[across[i]] += sign;
      return;
    }
    for (std::size_t i = from; i < to; ++i) cells[(across[i] * height) + up[i]] += sign;
  };
  count(failures_.data(), 0, failures);
  count(passes_.data(), failures, across.size());
}

std::optional<FailureTable::Worst> FailureTable::worst(const FailureCount& all,
                                                       bool is_one_category,
                                                       double edge_cost) const {
  static const Axis whole{.starts = {0, 1}};
  const Axis& across = axes[0];
  const Axis& up = axes.size() == 2 ? axes[1] : whole;
  const auto end_from = [](const Axis& axis, std::size_t first) {
    return axis.is_ordered ? axis.groups() : first + 1;
  };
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
  std::vector<FailureCount> band(up.groups());
  for (std::size_t left = 0; left < across.groups(); ++left) {
    std::ranges::fill(band, FailureCount());
    for (std::size_t right = left; right < end_from(across, left); ++right) {
      for (std::size_t y = 0; y < band.size(); ++y) {
        const double failures = failures_[(right * height_) + y];
        band[y] += {failures + passes_[(right * height_) + y], failures};
      }
      for (std::size_t bottom = 0; bottom < band.size(); ++bottom) {
        FailureCount inside;
        for (std::size_t top = bottom; top < end_from(up, bottom); ++top)
          consider(inside += band[top], left, right, bottom, top);
      }
    }
  }
  if (best) best->ranges.resize(axes.size());
  return best;
}

}  // namespace deepassay::stats
