// New inputs for a mutant, with the objective of DeepMetis (Riccio, Humbatova, Jahangirova and
// Tonella, ASE 2021): the originals are right on them, and the mutant is wrong.
#pragma once

#include "methods/generation/spaces.hpp"
#include "training/edits/model_edit.hpp"

namespace deepassay::improve {

/// Climbs from many seeds side by side, within the domain's guards. It refers to the study.
class Breeder {
 public:
  Breeder(const generation::Study& study, const std::vector<TrainedModel>& originals,
          const engine::Device& device);

  /// The best descendant of each of the most promising seeds, if it is better than that seed.
  std::vector<generation::Form> breed(const std::vector<TrainedModel>& mutants,
                                      std::size_t evaluations, Stream stream) const;

 private:
  struct Lineage {
    generation::Form form;
    double fitness = 0;
  };

  std::vector<engine::Probe> load(const std::vector<TrainedModel>& models) const;
  std::vector<Lineage> judge(std::span<const generation::Form> forms,
                             const std::vector<engine::Probe>& mutants) const;
  void climb(Lineage& lineage, const std::vector<engine::Probe>& mutants, Random& random) const;

  const generation::Study& study_;
  generation::Instruments instruments_;
  engine::Device device_;
  std::vector<engine::Probe> originals_;
};

}  // namespace deepassay::improve
