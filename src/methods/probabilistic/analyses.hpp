#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "core/json.hpp"
#include "methods/probabilistic/comparisons.hpp"
#include "stats/posterior.hpp"

// The `stats` commands. docs/results.md describes their fields, and docs/statistics.md the arrays.
namespace deepassay::probabilistic {

struct Settings {
  stats::Resampling design;
  stats::RatioBands bands;
  /// By default 50 for flakiness, and 100 for the Monte-Carlo error.
  std::optional<std::size_t> repeats;
  std::size_t subpools = 30;
  /// By default, those of the published sizes that the pools allow.
  std::vector<std::size_t> sizes;
  std::uint64_t seed = 0;
  int workers = 1;
  /// Told of each step of a long analysis.
  std::function<void(const std::string&)> on_progress = [](const std::string&) {};
};

/// Takes an array and its path in the published tool's layout. A path may come again, with more
/// rows.
using ArraySink = std::function<void(const std::string&, const Array&)>;

/// `name` is kill, flakiness, posterior, error or sampling. Throws InputError before any work.
Json analyse(std::string_view name, const Comparisons& comparisons, const Settings& settings,
             const ArraySink& save);

}  // namespace deepassay::probabilistic
