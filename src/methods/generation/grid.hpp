#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>

#include "core/random.hpp"
#include "core/text.hpp"
#include "stats/beta.hpp"

namespace deepassay::generation {

using MapCell = std::array<int, 2>;
using FeatureValues = std::array<double, 2>;

/// Divides one feature's values into cells.
struct Scale {
  double low = 0;
  double high = 1;
  int cells = 1;
  bool whole = true;
  /// Whether to use DeepAtash's edges, where the last cell holds only `high`.
  bool published_edges = false;
  /// The cells of a category have no order, so none is next to another.
  bool is_category = false;

  /// Outside the bounds the cells go on, below 0 and from `cells`.
  int cell_of(double value) const;
  /// For whole numbers, returns the first and the last, which are reversed if the cell holds none.
  stats::Interval range_of(int cell) const;
  bool can_hold(int cell) const { return range_of(cell).low <= range_of(cell).high; }
  double width() const;
};

struct TargetDistance {
  /// This Manhattan distance in cells is DeepAtash's f1.
  int cells = 0;
  /// The gap is computed from the unrounded features, and is 0 only on the target.
  double gap = 0;
};

/// Another category or a missing value has no real distance, so it counts as very far away.
inline constexpr TargetDistance out_of_reach{1000, 1000};

struct FeatureGrid {
  std::array<Scale, 2> scales;

  /// Truncates the measures of the features that take whole numbers.
  FeatureValues values_of(FeatureValues measures) const;
  /// Returns nothing outside the bounds, or if a value is NaN.
  std::optional<MapCell> cell_of(const FeatureValues& measures) const;
  TargetDistance to_target(const FeatureValues& measures, const MapCell& target) const;
};

enum class Shade : std::uint8_t { dark, grey, white, clear };

inline Names enum_names(Shade) { return {"dark", "grey", "white", "clear"}; }

struct CellCount {
  std::size_t inputs = 0;
  std::size_t failures = 0;

  double rate() const { return static_cast<double>(failures) / static_cast<double>(inputs); }
  /// Returns Wilson's 95% interval of the rate.
  stats::Interval interval() const;
  /// A cell is dark if over 80% fail, grey if any does, and white if it has no inputs.
  Shade shade() const;
  /// This rule and its limits are DeepHyperion's.
  bool is_highlighted() const { return shade() == Shade::dark && interval().low > 0.65; }
};

struct FeatureMap {
  FeatureGrid grid;
  std::map<MapCell, CellCount> reached;
  /// Inputs that lie outside the bounds or lack a value are counted here.
  CellCount outside;

  void add(const FeatureValues& measures, bool fails);
  CellCount at(const MapCell& cell) const;
  CellCount total() const;
  /// A cell is thin if it holds fewer inputs than the mean cell.
  bool is_thin(const CellCount& count, std::size_t all_inputs) const;
};

/// Returns one dark, one grey and one white cell, where there are such. Each is drawn among the
/// thin cells of its shade, or else among all of them. A white one touches a cell with inputs.
std::vector<MapCell> draw_targets(const FeatureMap& map, Stream stream);

}  // namespace deepassay::generation
