#pragma once

#include "methods/common_options.hpp"
#include "methods/probabilistic/metric_files.hpp"
#include "methods/probabilistic/result.hpp"

namespace deepassay::probabilistic {

/// The defaults are those of Tambon, Khomh and Antoniol.
struct StatsSettings {
  Analysis analysis = Analysis::kill;
  stats::Resampling design;
  stats::RatioBands bands;
  std::optional<std::size_t> given_repeats;
  std::size_t subpools = 30;
  /// If no sizes are given, the published sizes that the pools allow are used.
  std::vector<std::size_t> sizes;
  std::uint64_t seed = 0;
  int workers = 1;

  std::size_t repeats() const {
    return given_repeats.value_or(analysis == Analysis::flakiness ? 50 : 100);
  }
};

Options stats_options(Analysis analysis);

// These two throw InputError if a flag is invalid or the flags conflict.
StatsSettings read_settings(Analysis analysis, const Arguments& arguments);
FileRequest read_file_request(const Arguments& arguments);

}  // namespace deepassay::probabilistic
