#include "stats/redundancy.hpp"

#include <cmath>
#include <numeric>

#include "stats/distributions.hpp"

namespace deepassay::stats {

Interval wilson_interval(std::size_t count, std::size_t trials, double risk) {
  const double z = normal_critical(risk);
  const auto hits = static_cast<double>(count);
  const auto all = static_cast<double>(trials);
  const double centre = (hits + (z * z / 2)) / (all + (z * z));
  const double half = z * std::sqrt((hits * (all - hits) / all) + (z * z / 4)) / (all + (z * z));
  return {centre - half, centre + half};
}

InputKills::InputKills(std::vector<std::uint16_t> counts, std::size_t instances)
    : counts_(std::move(counts)) {
  std::size_t above = 0;
  for (std::size_t count = 0; count <= instances; ++count) {
    const double high = wilson_interval(count, instances).high;
    while (above <= instances && wilson_interval(above, instances).low <= high) ++above;
    clearly_above_.push_back(above);
  }
  for (std::uint32_t input = 0; input < counts_.size(); ++input) {
    if (counts_[input] >= clearly_above_[0]) often_killed_.push_back(input);
  }
  often_killed_.shrink_to_fit();
}

double InputKills::triviality() const {
  return std::accumulate(counts_.begin(), counts_.end(), 0.0) /
         static_cast<double>(counts_.size() * (clearly_above_.size() - 1));
}

std::size_t InputKills::inputs_above(const InputKills& other, std::size_t enough) const {
  std::size_t found = 0;
  for (const std::uint32_t input : often_killed_) {
    if (counts_[input] >= clearly_above_[other.counts_[input]] && ++found == enough) break;
  }
  return found;
}

bool InputKills::makes_redundant(const InputKills& other) const {
  // With 25 or more inputs, the interval for the fraction of agreeing inputs is within +-0.05.
  constexpr std::size_t least_inputs = 25;
  return inputs_above(other, 1) == 0 && other.inputs_above(*this, least_inputs) == least_inputs;
}

}  // namespace deepassay::stats
