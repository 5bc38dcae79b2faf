#pragma once

#include <string_view>
#include <vector>

namespace deepassay::generation {

class SearchRun;

struct SearchType {
  std::string_view name;
  /// Goes on until the trial is over, or no seed is left.
  void (*run)(SearchRun&);
};

const std::vector<SearchType>& searches();

/// Ours: independent lineages, whose children are moved towards the target before the model sees
/// them.
void steered_search(SearchRun& run);

// DeepAtash (Zohdinasab, Riccio and Tonella, 2023).
void genetic_search(SearchRun& run);
void nsga2_search(SearchRun& run);

// DeepHyperion (Zohdinasab, Riccio, Gambi and Tonella, 2021).
void map_elites(SearchRun& run);
/// Half of the time it prefers the elites whose children were kept.
void map_elites_by_contribution(SearchRun& run);

}  // namespace deepassay::generation
