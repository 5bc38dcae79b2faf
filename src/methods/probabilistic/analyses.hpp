#pragma once

#include <functional>

#include "core/array.hpp"
#include "methods/probabilistic/settings.hpp"

namespace deepassay::probabilistic {

struct AnalysisOutput {
  /// Takes an array and its path in the published tool's layout, which statistics.md lists. A path
  /// may come again, with more rows.
  std::function<void(const std::string&, const Array&)> save = [](const auto&, const auto&) {};
  /// This callback is told of each step of a long analysis.
  std::function<void(std::string_view)> announce = [](std::string_view) {};
};

/// Throws InputError, before it does any work, if the files do not suit the analysis.
StatsResult analyse(const MetricFiles& files, const StatsSettings& settings,
                    const AnalysisOutput& output = {});

}  // namespace deepassay::probabilistic
