#pragma once

#include <array>
#include <string_view>

namespace deepassay::generation {

class SearchRun;

/// The steered search is deepassay's own. It has independent lineages, whose children are moved
/// towards the target before the model sees them.
void steered_search(SearchRun& run);

// These searches are DeepAtash's (Zohdinasab, Riccio and Tonella, 2023).
void genetic_search(SearchRun& run);
void nsga2_search(SearchRun& run);

// These searches are DeepHyperion's (Zohdinasab, Riccio, Gambi and Tonella, 2021).
void map_elites(SearchRun& run);
/// Half of the time, this variant prefers the elites whose children were kept.
void map_elites_by_contribution(SearchRun& run);

struct SearchType {
  std::string_view name;
  /// Goes on until the run is over, or no seed is left.
  void (*search)(SearchRun&);
};

inline constexpr std::array search_types{
    SearchType{"steered", steered_search}, SearchType{"nsga2", nsga2_search},
    SearchType{"ga", genetic_search}, SearchType{"map-elites", map_elites},
    SearchType{"map-elites-cs", map_elites_by_contribution}};

}  // namespace deepassay::generation
