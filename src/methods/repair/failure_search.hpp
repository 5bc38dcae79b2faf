#pragma once

#include "methods/context.hpp"
#include "methods/generation/reference_classifier.hpp"
#include "methods/repair/failures.hpp"

namespace deepassay::repair {

/// Makes failures from the inputs of one set, under the strict guards. Every one keeps its label by
/// the second classifier's judgement, since nobody looks at them.
class FailureSearch {
 public:
  /// Each seed gets this many new inputs.
  static constexpr std::size_t steps = 100;

  /// Uses the set's `rows` as seeds. Throws NotApplicable unless the data are images or texts of
  /// one class each, which can be edited and vetted. The context must outlive the search.
  FailureSearch(const Context& context, std::size_t set, std::vector<std::size_t> rows);

  /// Searches from up to `count` seeds that the model gets right, and favours those that it is
  /// unsure of. After `seconds` it starts no further seed.
  FailureSet failures_of(const std::shared_ptr<const Model>& model, std::size_t count,
                         double seconds, Stream stream) const;

  /// Searches against each model from the same seeds, as many as `seconds` allow. Returns for each
  /// model and seed whether it withstood: it gets the seed right, and no failure was found.
  std::vector<std::vector<bool>> withstood(std::span<const std::shared_ptr<const Model>> models,
                                           double seconds, Stream stream) const;

 private:
  using Genomes = std::vector<generation::GenomePtr>;

  Evaluator evaluator_of(const std::shared_ptr<const Model>& model) const;
  /// Returns, for each model, the outcome of climb_to_failures() for the first of the seeds.
  std::vector<Genomes> climb(std::span<const std::shared_ptr<const Model>> models,
                             const Genomes& seeds, double seconds, Stream stream) const;

  generation::GenerationSettings settings_;
  generation::MeasuredSet measured_;
  generation::ReferenceClassifier reference_;
};

}  // namespace deepassay::repair
