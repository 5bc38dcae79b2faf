#pragma once

#include "methods/generation/candidate.hpp"
#include "methods/generation/reference_classifier.hpp"

namespace deepassay::generation {

/// The searches on one model share these tools. Making them trains any missing helper model.
struct SearchTools {
  /// Makes only the guards, for a search that has no archive.
  explicit SearchTools(const MappedModel& mapped);
  SearchTools(const MappedModel& mapped, DistanceSpace space);

  bool vetoes(const Genome& genome) const { return obeys_reference && reference.rejects(genome); }

  std::function<Location(const Genome&)> locate;
  bool locating_asks_model = false;
  ReferenceClassifier reference;
  /// Whether the failures that the reference classifier rejects are dropped.
  bool obeys_reference = false;
  /// Gives t-SNE an image's pixels, or a text's latent vector.
  Embedder for_layout;
};

}  // namespace deepassay::generation
