#include "methods/generation/searches.hpp"

namespace deepassay::generation {

const std::vector<SearchType>& searches() {
  static const std::vector<SearchType> all{{"steered", steered_search},
                                       {"nsga2", nsga2_search},
                                       {"ga", genetic_search},
                                       {"map-elites", map_elites},
                                       {"map-elites-cs", map_elites_by_contribution}};
  return all;
}

}  // namespace deepassay::generation
