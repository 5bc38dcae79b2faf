#include "methods/generation/grid.hpp"

#include <algorithm>
#include <cmath>

#include "core/fields.hpp"
#include "stats/redundancy.hpp"

namespace deepassay::generation {
namespace {

double spans_of(const Scale& scale) {
  return std::max(1, scale.cells - (scale.published_edges ? 1 : 0));
}

std::vector<MapCell> cells_shaded(const FeatureMap& map, Shade shade) {
  const auto touches_inputs = [&](int i, int j) {
    return std::ranges::any_of(
        std::array{MapCell{i - 1, j}, MapCell{i + 1, j}, MapCell{i, j - 1}, MapCell{i, j + 1}},
        [&](const MapCell& cell) {
          return map.reached.contains(cell) && !map.grid.scales[cell[0] == i ? 1 : 0].is_category;
        });
  };
  const auto& [across, up] = map.grid.scales;
  std::vector<MapCell> cells;
  for (int i = 0; i < across.cells; ++i) {
    for (int j = 0; j < up.cells; ++j) {
      if (map.at({i, j}).shade() == shade && across.can_hold(i) && up.can_hold(j) &&
          (shade != Shade::white || touches_inputs(i, j)))
        cells.push_back({i, j});
    }
  }
  return cells;
}

}  // namespace

double Scale::width() const { return high > low ? (high - low) / spans_of(*this) : 1; }

int Scale::cell_of(double value) const {
  const double place = high > low ? spans_of(*this) * (value - low) / (high - low) : value - low;
  const auto cell = static_cast<int>(std::floor(std::clamp(place, -1e6, 1e6)));
  return value > high ? std::max(cell, cells) : std::min(cell, cells - 1);
}

stats::Interval Scale::range_of(int cell) const {
  const auto start_of = [&](int wanted) {
    if (wanted >= cells) return whole ? std::floor(high) + 1 : high;
    const double edge = low + (wanted * width());
    if (!whole) return edge;
    const double nearest = std::round(edge);
    return cell_of(nearest) >= wanted ? nearest : nearest + 1;
  };
  return {start_of(cell), start_of(cell + 1) - (whole ? 1 : 0)};
}

FeatureValues FeatureGrid::values_of(FeatureValues measures) const {
  // Adding 0 turns -0 into 0.
  for (std::size_t axis = 0; axis < 2; ++axis) {
    if (scales[axis].whole) measures[axis] = std::trunc(measures[axis]) + 0.0;
  }
  return measures;
}

std::optional<MapCell> FeatureGrid::cell_of(const FeatureValues& measures) const {
  const FeatureValues values = values_of(measures);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    if (std::isnan(values[axis]) || values[axis] < scales[axis].low ||
        values[axis] > scales[axis].high)
      return std::nullopt;
  }
  return MapCell{scales[0].cell_of(values[0]), scales[1].cell_of(values[1])};
}

TargetDistance FeatureGrid::to_target(const FeatureValues& measures, const MapCell& target) const {
  const FeatureValues values = values_of(measures);
  TargetDistance found;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const Scale& scale = scales[axis];
    if (std::isnan(values[axis]) || (scale.is_category && values[axis] != target[axis]))
      return out_of_reach;
    const int cells = std::abs(scale.cell_of(values[axis]) - target[axis]);
    if (cells == 0) continue;
    const stats::Interval range = scale.range_of(target[axis]);
    found.cells += cells;
    found.gap += 0.1 + (std::max({range.low - measures[axis], measures[axis] - range.high, 0.0}) /
                        scale.width());
  }
  return found;
}

stats::Interval CellCount::interval() const {
  const auto [low, high] = stats::wilson_interval(failures, inputs, 0.05);
  return {failures == 0 ? 0 : low, failures == inputs ? 1 : high};
}

Shade CellCount::shade() const {
  if (inputs == 0) return Shade::white;
  if (failures == 0) return Shade::clear;
  return rate() > 0.8 ? Shade::dark : Shade::grey;
}

void FeatureMap::add(const FeatureValues& measures, bool fails) {
  const std::optional<MapCell> cell = grid.cell_of(measures);
  CellCount& count = cell ? reached[*cell] : outside;
  ++count.inputs;
  if (fails) ++count.failures;
}

CellCount FeatureMap::at(const MapCell& cell) const {
  const auto found = reached.find(cell);
  return found != reached.end() ? found->second : CellCount{};
}

CellCount FeatureMap::total() const {
  CellCount sum;
  for (const auto& [cell, count] : reached) {
    sum.inputs += count.inputs;
    sum.failures += count.failures;
  }
  return sum;
}

bool FeatureMap::is_thin(const CellCount& count, std::size_t all_inputs) const {
  return count.inputs * grid.scales[0].cells * grid.scales[1].cells < all_inputs;
}

std::vector<MapCell> draw_targets(const FeatureMap& map, Stream stream) {
  const std::size_t all_inputs = map.total().inputs;
  std::vector<MapCell> targets;
  for (const Shade shade : {Shade::dark, Shade::grey, Shade::white}) {
    std::vector<MapCell> cells = cells_shaded(map, shade);
    const auto is_full = [&](const MapCell& cell) {
      return !map.is_thin(map.at(cell), all_inputs);
    };
    if (!std::ranges::all_of(cells, is_full)) std::erase_if(cells, is_full);
    if (!cells.empty())
      targets.push_back(cells[Random(stream.child(enum_name(shade))).below(cells.size())]);
  }
  return targets;
}

}  // namespace deepassay::generation
