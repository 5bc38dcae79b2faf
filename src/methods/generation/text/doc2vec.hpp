#pragma once

#include <span>
#include <unordered_map>

#include "core/array.hpp"
#include "core/random.hpp"

namespace deepassay::generation {

/// Paragraph vectors by PV-DBOW (Le and Mikolov, 2014), with 5 negative samples. Words are what
/// lies between spaces.
class Doc2Vec {
 public:
  /// DeepAtash's paragraph vectors have this many dimensions.
  static constexpr std::size_t size = 100;

  /// The vocabulary has the words that occur at least twice. The texts must outlive this object.
  explicit Doc2Vec(std::vector<std::string_view> texts);

  /// Returns the words' output weights. Throws Interrupted after Ctrl-C.
  Array train(Stream stream) const;
  /// Fits a vector with the weights fixed. Equal texts give equal vectors.
  std::vector<float> embed(std::string_view text, const Array& weights) const;

 private:
  std::vector<std::size_t> ids_of(std::string_view text) const;
  template <class Weight>
  void fit(std::span<const std::size_t> ids, std::span<float> vector, std::span<Weight> weights,
           double progress, Random& random) const;

  std::vector<std::string_view> texts_;
  std::unordered_map<std::string_view, std::size_t> ids_;
  /// Negative samples come from this table, which holds each id by its count to the power 0.75.
  std::vector<std::uint32_t> negatives_;
};

}  // namespace deepassay::generation
