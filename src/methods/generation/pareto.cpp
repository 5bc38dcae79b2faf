#include "methods/generation/pareto.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace deepassay::generation {
namespace {

bool dominates(const Objectives& left, const Objectives& right) {
  return left != right && std::ranges::equal(left, right, std::less_equal<>());
}

void sort_by_crowding(std::span<const Objectives> all, std::vector<std::size_t>& front) {
  std::vector<double> room(all.size());
  for (std::size_t objective = 0; objective < Objectives().size(); ++objective) {
    const auto value = [&](std::size_t index) { return all[index][objective]; };
    std::vector<std::size_t> order = front;
    std::ranges::stable_sort(order, {}, value);
    const double span = value(order.back()) - value(order.front());
    if (!std::isfinite(span) || span == 0) continue;
    room[order.front()] = room[order.back()] = std::numeric_limits<double>::infinity();
    for (std::size_t i = 1; i + 1 < order.size(); ++i)
      room[order[i]] += (value(order[i + 1]) - value(order[i - 1])) / span;
  }
  std::ranges::stable_sort(front, std::greater<>(), [&](std::size_t index) { return room[index]; });
}

}  // namespace

std::vector<std::size_t> select_by_fronts(std::span<const Objectives> all, std::size_t count) {
  std::vector<std::ptrdiff_t> betters(all.size());
  for (std::size_t i = 0; i < all.size(); ++i)
    betters[i] = std::ranges::count_if(
        all, [&](const Objectives& other) { return dominates(other, all[i]); });
  count = std::min(count, all.size());
  std::vector<std::size_t> chosen;
  while (chosen.size() < count) {
    std::vector<std::size_t> front;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (betters[i] == 0) front.push_back(i);
    }
    for (const std::size_t member : front) {
      for (std::size_t i = 0; i < all.size(); ++i) {
        if (i == member || dominates(all[member], all[i])) --betters[i];
      }
    }
    sort_by_crowding(all, front);
    chosen.insert(chosen.end(), front.begin(), front.end());
  }
  chosen.resize(count);
  return chosen;
}

}  // namespace deepassay::generation
