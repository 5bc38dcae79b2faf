#pragma once

#include "methods/generation/candidate.hpp"
#include "methods/generation/second_opinion.hpp"

namespace deepassay::generation {

/// What the searches of one study share. Making it trains the helper models that are not stored.
struct Instruments {
  /// Only the guards, for a search that has no archive.
  explicit Instruments(const Study& study);
  Instruments(const Study& study, std::string_view space);

  std::function<Point(const Specimen&)> locate;
  bool locating_asks_model = false;
  Screen screen;
  /// If there is one, failures that it rejects are dropped.
  std::optional<SecondOpinion> veto;
  /// For t-SNE: an image's pixels, or a text's latent vector.
  Embedder for_layout;
};

}  // namespace deepassay::generation
