#pragma once

#include <array>
#include <span>
#include <vector>

namespace deepassay::generation {

/// All objectives are minimised.
using Objectives = std::array<double, 3>;

/// Returns NSGA-II's survivors (Deb and others, 2002), best first: whole non-dominated fronts, and
/// then the least crowded of the last front.
std::vector<std::size_t> select_by_fronts(std::span<const Objectives> all, std::size_t count);

}  // namespace deepassay::generation
