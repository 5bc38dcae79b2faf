#pragma once

#include <string>
#include <vector>

#include "engine/engine.hpp"
#include "project/subject.hpp"
#include "training/edits/edit.hpp"

namespace deepassay {

/// A subject with edits applied: all that training needs except a random stream.
struct Variant {
  Graph graph;
  Recipe recipe;
  /// These list all of the variant's edits, and then only those that change the data.
  std::vector<Edit> edits;
  std::vector<DataEdit> data_edits;
  /// These are applied before the data edits, and copy the data.
  std::vector<CallExtension> extension_edits;
  /// These are the other edits, as describe_edit() gives them, for a program to apply.
  Json other_edits = Json::array();
  /// The model file's weights that training starts from, and those of them that it never changes.
  Weights start;
  Weights fixed;
  /// Identifies the whole variant, including the content of its data.
  std::string digest;
  /// This digest omits the number of epochs, so variants that share it are stages of one run.
  std::string run_digest;

  static Variant of(const Subject& subject, const std::vector<Edit>& edits);

  /// Returns one instance's training. Validation rows are split off first, so no edit reaches them.
  engine::Training training(const Subject& subject, Stream stream) const;

  bool edits_data() const { return !data_edits.empty() || !extension_edits.empty(); }
  /// How many rows an epoch has, not counting what an extension adds or drops.
  std::size_t trained_rows(const Subject& subject) const;

  /// Returns a digest that is equal for variants that train alike, though they may be written
  /// differently: a constant 0 and zeros, two batch sizes above the size of the data, a validation
  /// set that nothing watches.
  std::string behaviour(const Subject& subject) const;
};

/// The rows that a recipe trains on, before any edit.
DataView trained_view(const Subject& subject, const Recipe& recipe);

}  // namespace deepassay
