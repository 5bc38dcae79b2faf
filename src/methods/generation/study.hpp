#pragma once

#include "methods/common/examiner.hpp"
#include "methods/generation/domain.hpp"
#include "methods/generation/grid.hpp"

namespace deepassay::generation {

/// The rows that are studied, with their features. It needs no trained model, so mistakes in the
/// settings are found before any training.
class Survey {
 public:
  /// Throws InputError.
  explicit Survey(Workshop tools);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  /// Throws InputError if no new inputs can be made of these data.
  void require_domain() const;
  /// The cell under `target`, if one is given. Throws InputError.
  std::optional<Cell> given_target() const;
  /// 1 or 2.
  std::size_t axes() const { return features[1].name.empty() ? 1 : 2; }
  Values measure(const Specimen& specimen) const;
  std::vector<Values> measure(std::span<const Specimen* const> specimens) const;

  Workshop workshop;
  /// For each input of the model.
  std::vector<SampleSpace> spaces;
  /// Both are null for data that no domain suits.
  const DomainType* type = nullptr;
  std::unique_ptr<const Domain> domain;
  std::array<Feature, 2> features;
  Grid grid;
  std::vector<std::size_t> rows;
  /// For each of those.
  std::vector<Form> forms;
  std::vector<Values> measures;
};

/// A row that the model gets right.
struct Seed {
  Form form;
  Values measures{};
  /// Of the true class against all others, as log odds; 0 for a regression.
  double log_odds = 0;
};

/// A survey with the model's verdicts. It refers to the survey.
class Study {
 public:
  Study(const Survey& surveyed, const Weights& weights, const engine::Device& device);

  const Settings& settings() const { return survey.workshop.settings; }
  const Domain& domain() const { return *survey.domain; }
  Stream stream() const { return Stream(examiner.subject().seed).child("generation"); }
  /// The form that `specimen` descends from.
  const Specimen& origin(const Specimen& specimen) const;
  /// The model's inputs for these forms; all but the first are their seeds'.
  engine::Batch batch(std::span<const std::size_t> seed_rows, std::span<const float> samples) const;

  const Survey& survey;
  Examiner examiner;
  FeatureMap map;
  std::vector<Seed> seeds;
};

}  // namespace deepassay::generation
