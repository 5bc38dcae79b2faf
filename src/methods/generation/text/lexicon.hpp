#pragma once

#include <unordered_set>

#include "methods/generation/text/wordnet.hpp"

namespace deepassay::generation {

struct SentimentCounts {
  int positive = 0;
  int negative = 0;

  bool operator==(const SentimentCounts&) const = default;
};

/// Lists of positive and negative words: Hu and Liu's, or VADER's by the sign of their valence.
class Lexicon {
 public:
  /// Throws InputError for a malformed line, or if positive or negative words are lacking.
  explicit Lexicon(const Resource& files);

  /// Counts as DeepAtash does: each run of a to z is a word, and is lemmatised as a noun.
  SentimentCounts count(std::string_view text, const WordNet& wordnet) const;

 private:
  std::unordered_set<std::string> positive_;
  std::unordered_set<std::string> negative_;
};

}  // namespace deepassay::generation
