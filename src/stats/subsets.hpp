#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/random.hpp"

namespace deepassay::stats {

/// Random subsets of a pool's positions, drawn many at a time so that the loops vectorize.
class Subsets {
 public:
  /// Pools have at most 50,000 instances.
  using Position = std::uint16_t;
  /// This is the default of 100 tests a bag, rounded up to whole vectors of 16 positions.
  static constexpr std::size_t most_at_once = 112;

  /// Each subset has `size` of the `pool` positions.
  Subsets(std::size_t pool, std::size_t size);

  void draw(Random& random);

  /// Where a subset is most of the pool, the positions that it leaves out are drawn instead.
  bool is_inverted() const { return inverted_; }
  /// Returns how many positions are drawn for each subset.
  std::size_t draws() const { return drawn_.size() / most_at_once; }
  /// Returns the position that draw number `draw` gave in each subset.
  std::span<const Position, most_at_once> positions(std::size_t draw) const {
    return std::span(drawn_).subspan(draw * most_at_once).first<most_at_once>();
  }
  std::vector<std::size_t> members(std::size_t subset) const;

 private:
  Position pool_;
  bool inverted_;
  std::vector<Position> drawn_;
};

}  // namespace deepassay::stats
