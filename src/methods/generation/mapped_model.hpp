#pragma once

#include "methods/common/examiner.hpp"
#include "methods/generation/domain.hpp"
#include "methods/generation/grid.hpp"

namespace deepassay::generation {

/// The rows that are studied, with their features. It needs no trained model, so mistakes in the
/// settings are found before any training.
class MeasuredSet {
 public:
  /// Throws InputError.
  explicit MeasuredSet(DomainContext tools);
  MeasuredSet(const MeasuredSet&) = delete;
  MeasuredSet& operator=(const MeasuredSet&) = delete;

  /// Throws InputError if no new inputs can be made of these data.
  void require_domain() const;
  /// The cell under `target`, if one is given. Throws InputError.
  std::optional<MapCell> given_target() const;
  /// 1 or 2.
  std::size_t axes() const { return features[1].name.empty() ? 1 : 2; }
  FeatureValues measure(const Genome& genome) const;
  std::vector<FeatureValues> measure(std::span<const Genome* const> genomes) const;

  DomainContext context;
  /// For each input of the model.
  std::vector<SampleSpace> spaces;
  /// Both are null for data that no domain suits.
  const DomainType* type = nullptr;
  std::unique_ptr<const Domain> domain;
  std::array<Feature, 2> features;
  FeatureGrid grid;
  std::vector<std::size_t> rows;
  /// For each of those.
  std::vector<GenomePtr> genomes;
  std::vector<FeatureValues> measures;
};

/// A row that the model gets right.
struct Seed {
  GenomePtr genome;
  FeatureValues measures{};
  /// Of the true class against all others, as log odds; 0 for a regression.
  double log_odds = 0;
};

/// A survey with the model's verdicts. It refers to the survey.
class MappedModel {
 public:
  MappedModel(const MeasuredSet& measured_set, const Weights& weights, const engine::Device& device);

  const GenerationSettings& settings() const { return measured.context.settings; }
  const Domain& domain() const { return *measured.domain; }
  Stream stream() const { return Stream(model.subject().seed).child("generation"); }
  /// The form that `specimen` descends from.
  const Genome& origin(const Genome& genome) const;
  /// The model's inputs for these forms; all but the first are their seeds'.
  engine::Batch batch(std::span<const std::size_t> seed_rows, std::span<const float> samples) const;

  const MeasuredSet& measured;
  Examiner model;
  FeatureMap map;
  std::vector<Seed> seeds;
};

}  // namespace deepassay::generation
