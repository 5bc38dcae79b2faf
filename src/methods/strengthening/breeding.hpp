// New inputs for a mutant, with the objective of DeepMetis (Riccio, Humbatova, Jahangirova and
// Tonella, ASE 2021): the originals are right on them, and the mutant is wrong.
#pragma once

#include "methods/generation/search_tools.hpp"
#include "training/model.hpp"

namespace deepassay::strengthening {

/// Runs hill climbing from many seeds side by side, within the domain's guards. It keeps a
/// reference to `mapped`.
class Breeder {
 public:
  using Models = std::vector<std::shared_ptr<const Model>>;

  Breeder(const generation::MappedModel& mapped, Models originals);

  /// Returns the best descendant of each of the most promising seeds, if it beats that seed.
  std::vector<generation::GenomePtr> breed(const Models& mutants, std::size_t evaluations,
                                           Stream stream) const;

 private:
  struct Climber {
    generation::GenomePtr genome;
    double fitness = 0;
  };

  std::vector<Climber> judge(std::span<const generation::GenomePtr> genomes,
                             const Models& mutants) const;
  void climb(Climber& climber, const Models& mutants, Random& random) const;

  const generation::MappedModel& mapped_;
  generation::SearchTools tools_;
  Models originals_;
};

}  // namespace deepassay::strengthening
