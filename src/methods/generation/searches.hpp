#pragma once

#include <string_view>
#include <vector>

namespace deepassay::generation {

class Trial;

struct Search {
  std::string_view name;
  /// Goes on until the trial is over, or no seed is left.
  void (*run)(Trial&);
};

const std::vector<Search>& searches();

/// Ours: independent lineages, whose children are moved towards the target before the model sees
/// them.
void steered_search(Trial& trial);

// DeepAtash (Zohdinasab, Riccio and Tonella, 2023).
void genetic_search(Trial& trial);
void nsga2_search(Trial& trial);

// DeepHyperion (Zohdinasab, Riccio, Gambi and Tonella, 2021).
void map_elites(Trial& trial);
/// Half of the time it prefers the elites whose children were kept.
void map_elites_by_contribution(Trial& trial);

}  // namespace deepassay::generation
