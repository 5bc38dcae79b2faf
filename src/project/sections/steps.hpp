#pragma once

#include <optional>
#include <vector>

#include "data/dataset.hpp"
#include "data/sources/raw_set.hpp"
#include "data/tokenizer.hpp"
#include "model/vocabulary.hpp"

// These functions read the steps of `preprocess:`, and throw InputError for an invalid step.
namespace deepassay {

/// These preprocessing steps turn one input's stored samples into the model's.
struct Pipeline {
  std::optional<Tokenizer> tokenizer;
  std::vector<PreprocessStep> steps;
  /// The shape of a training sample as it is stored, and after the steps so far.
  Shape stored;
  Shape shape;
  bool channels_are_first = false;

  /// Reads the steps, and fits them to this input of the training set.
  static Pipeline of(const Setting* steps, const RawSet& train, std::size_t input,
                     const Path& folder);

  void put_channels_first();
  void put_channels_last();

  Input apply(const RawSet& set, std::size_t input) const;
};

/// Returns the names of the steps, for the reference.
std::vector<Term> step_terms();

/// Reads the options of the step `tokenize`.
Tokenizer read_tokenizer(const Setting& options, const RawSet& train, const Names& texts,
                         const Path& folder);

/// Reads steps that only divide, multiply and subtract, on rows of this shape.
std::vector<PreprocessStep> read_arithmetic(const Setting& steps, const Shape& shape);

}  // namespace deepassay
