#include "stats/subsets.hpp"

#include <algorithm>
#include <array>

#include "core/platform.hpp"

namespace deepassay::stats {
namespace {

constexpr std::size_t lanes = Subsets::most_at_once;

using Position = Subsets::Position;

/// Runs one step of Floyd's algorithm for every subset: it draws a position up to `last`, or takes
/// `last` itself if that position is taken. The bias is about `last` / 2^24.
DEEPASSAY_VECTORIZED void draw_next(std::uint64_t key, Position last,
                                    std::span<const Position> earlier, Position* next) {
  const float scale = static_cast<float>(last + 1) * 0x1p-24F;
  std::array<Position, lanes> tried{};
  for (std::uint32_t lane = 0; lane < lanes; ++lane) {
    // This hashes the key and the lane, with the multipliers from Chris Wellons' search.
    std::uint32_t bits = static_cast<std::uint32_t>(key) + (lane * 0x9e3779b9U);
    bits = ((bits ^ (bits >> 16U)) * 0x7feb352dU) ^ static_cast<std::uint32_t>(key >> 32U);
    bits = (bits ^ (bits >> 15U)) * 0x846ca68bU;
    tried[lane] = static_cast<Position>(static_cast<float>(static_cast<int>(bits >> 8U)) * scale);
  }
  // A position that is taken becomes all ones, which the minimum then turns into `last`.
  std::array<Position, lanes> taken{};
  for (std::size_t first = 0; first < earlier.size(); first += lanes) {
    for (std::size_t lane = 0; lane < lanes; ++lane)
      taken[lane] |= static_cast<Position>(tried[lane] == earlier[first + lane] ? 0xffff : 0);
  }
  for (std::size_t lane = 0; lane < lanes; ++lane)
    next[lane] = std::min(static_cast<Position>(tried[lane] | taken[lane]), last);
}

}  // namespace

Subsets::Subsets(std::size_t pool, std::size_t size)
    : pool_(static_cast<Position>(pool)),
      inverted_(2 * size > pool),
      drawn_(lanes * (inverted_ ? pool - size : size)) {}

void Subsets::draw(Random& random) {
  for (std::size_t index = 0; index < draws(); ++index) {
    draw_next(random.bits(), static_cast<Position>(pool_ - draws() + index),
              std::span(drawn_).first(index * lanes), &drawn_[index * lanes]);
  }
}

std::vector<std::size_t> Subsets::members(std::size_t subset) const {
  std::vector<std::size_t> drawn(draws());
  for (std::size_t index = 0; index < drawn.size(); ++index)
    drawn[index] = positions(index)[subset];
  if (!inverted_) return drawn;
  std::vector<std::size_t> others;
  for (std::size_t position = 0; position < pool_; ++position) {
    if (std::ranges::count(drawn, position) == 0) others.push_back(position);
  }
  return others;
}

}  // namespace deepassay::stats
