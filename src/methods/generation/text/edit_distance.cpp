#include "methods/generation/text/edit_distance.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

namespace deepassay::generation {
namespace {

/// Takes 64 rows of the table through all columns. `steps` holds, for each column, how much more
/// its entry is than the one to its left: in the row above on entry, and in the last row on return.
void sweep(std::string_view rows, std::string_view columns, std::vector<std::int8_t>& steps) {
  std::vector<std::uint64_t> matches(256);
  for (std::size_t row = 0; row < rows.size(); ++row)
    matches[static_cast<unsigned char>(rows[row])] |= std::uint64_t{1} << row;
  const std::size_t last = rows.size() - 1;
  std::uint64_t rises = ~std::uint64_t{0};
  std::uint64_t falls = 0;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const std::uint64_t came_up = steps[column] > 0 ? 1 : 0;
    const std::uint64_t came_down = steps[column] < 0 ? 1 : 0;
    const std::uint64_t match = matches[static_cast<unsigned char>(columns[column])];
    const std::uint64_t free = match | came_down;
    const std::uint64_t level = (((free & rises) + rises) ^ rises) | free;
    const std::uint64_t ups = falls | ~(level | rises);
    const std::uint64_t downs = rises & level;
    steps[column] = static_cast<std::int8_t>(static_cast<int>((ups >> last) & 1U) -
                                             static_cast<int>((downs >> last) & 1U));
    const std::uint64_t shifted_ups = (ups << 1U) | came_up;
    rises = (downs << 1U) | came_down | ~(match | falls | shifted_ups);
    falls = shifted_ups & (match | falls);
  }
}

}  // namespace

std::size_t edit_distance(std::string_view left, std::string_view right) {
  const auto shared =
      static_cast<std::size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
  left.remove_prefix(shared);
  right.remove_prefix(shared);
  std::vector<std::int8_t> steps(right.size(), 1);
  for (std::size_t first = 0; first < left.size(); first += 64)
    sweep(left.substr(first, 64), right, steps);
  std::ptrdiff_t total = std::ssize(left);
  for (const std::int8_t step : steps) total += step;
  return total;
}

}  // namespace deepassay::generation
