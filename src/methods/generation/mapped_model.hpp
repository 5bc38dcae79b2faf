#pragma once

#include "methods/common/evaluator.hpp"
#include "methods/generation/columns.hpp"
#include "methods/generation/grid.hpp"

namespace deepassay::generation {

/// The rows that are studied, with their features. It needs no trained model, so mistakes in the
/// settings are found before any training.
class MeasuredSet {
 public:
  /// The size is fixed, so that an extension gets the same batches on any number of threads.
  static constexpr std::size_t batch_size = 64;

  /// Throws InputError if the domain, features, bounds or class do not fit the data.
  explicit MeasuredSet(DomainContext given);
  MeasuredSet(const MeasuredSet&) = delete;
  MeasuredSet& operator=(const MeasuredSet&) = delete;

  /// Throws NotApplicable if no new inputs can be made of these data.
  void require_domain() const;
  /// Returns the cell under the key `target`, if any. Throws InputError if the value is invalid.
  std::optional<MapCell> given_target() const;
  /// Whether the training set is another set, whose rows have the same form as the studied ones.
  bool can_measure_training_set() const;
  /// Returns the settings that measure up to `most_rows` of another set in the same domain. Only
  /// those of the studied class are kept, if it has any.
  GenerationSettings settings_for(std::size_t set, std::size_t most_rows) const;
  /// Returns the number of features, which is 1 or 2.
  std::size_t axes() const { return features[1].name.empty() ? 1 : 2; }
  FeatureValues measure(const Genome& genome) const;
  std::vector<FeatureValues> measure(std::span<const Genome* const> batch) const;
  /// Returns each input of the model for a genome. Those that the domain leaves are its seed's.
  std::vector<std::vector<float>> inputs_of(const Genome& genome) const;
  /// Preprocesses the results of inputs_of().
  engine::Batch batch(std::span<const std::vector<std::vector<float>>> inputs) const;
  engine::Batch batch(std::span<const Genome* const> some) const;

  DomainContext context;
  /// There is one space for each input of the model.
  std::vector<SampleSpace> spaces;
  /// The type and the domain are null for data that no domain suits.
  const DomainType* type = nullptr;
  std::unique_ptr<const Domain> domain;
  /// The domain's features and the user's are measured on an input, and the others go by its row.
  std::vector<Feature> of_input;
  ColumnFeatures columns;
  /// The map has these two axes.
  std::array<Feature, 2> features;
  FeatureGrid grid;
  /// These three vectors have one entry for each studied row, in the order of the set.
  std::vector<std::size_t> rows;
  std::vector<GenomePtr> genomes;
  std::vector<FeatureValues> measures;
};

/// A seed is a row that the model gets right.
struct Seed {
  GenomePtr genome;
  FeatureValues measures{};
  /// The log-odds of the true class tell how sure the model is. They are 0 for other tasks.
  double log_odds = 0;
};

/// The map of a model's passes and failures. The measured set must outlive it.
class MappedSet {
 public:
  /// Makes the map from a model's stored outcomes on the whole set. Throws RunError if an output is
  /// not finite.
  MappedSet(const MeasuredSet& set, const Outcomes& outcomes);

  const GenerationSettings& settings() const { return measured.context.settings; }
  const Subject& subject() const { return measured.context.project.subject; }
  Stream stream() const { return Stream(subject().seed).child("generation"); }
  std::span<const float> target(std::size_t row) const;

  const MeasuredSet& measured;
  FeatureMap map;
  /// An input fails beyond this error. Classes and labels have none.
  std::optional<double> threshold;

  struct Failure {
    /// The input's position among the studied rows.
    std::size_t position = 0;
    double error = 0;
    /// This has the form of a target, but is empty for a mask.
    std::vector<float> prediction;
  };
  std::vector<Failure> failures;

 protected:
  explicit MappedSet(const MeasuredSet& set) : measured(set), map{set.grid} {}
};

/// Holds a model beside its map, so that new inputs can be judged.
class MappedModel : public MappedSet {
 public:
  MappedModel(const MeasuredSet& set, std::shared_ptr<const Model> model);

  const Domain& domain() const { return *measured.domain; }
  std::size_t archive_size() const { return settings().archive.value_or(measured.type->archive); }
  /// Returns the genome of the seed that `genome` descends from.
  const Genome& origin(const Genome& genome) const;

  Evaluator evaluator;
  std::vector<Seed> seeds;
};

/// Throws NotApplicable if the model gets no studied input right.
void require_seeds(const MappedModel& mapped);

}  // namespace deepassay::generation
