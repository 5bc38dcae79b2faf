#pragma once

#include "methods/generation/domain.hpp"
#include "methods/generation/text/english.hpp"

namespace deepassay::generation {

struct Passage : Genome {
  static constexpr std::int32_t added = -1;

  std::vector<const Token*> tokens;
  /// Each entry is a token's position in the seed, or `added`.
  std::vector<std::int32_t> origins;
  SentimentCounts sentiment;
  int verbs = 0;

  /// Updates the counts from the tokens.
  void count();
  std::optional<PartOfSpeech> part_at(std::size_t index) const {
    return tokens[index]->part_after(index > 0 ? tokens[index - 1] : nullptr);
  }
  std::string text() const;
  std::vector<TextRun> difference_from(const Passage& original) const;
};

/// Applies one of DeepAtash's three operators: a synonym for a word, a sentence repeated at the
/// end, or a synonym joined to an adjective by "and". Returns false if it finds no place for it. It
/// does not update the counts.
bool edit_passage(Passage& passage, const English& english, Guards guards, Random& random);

}  // namespace deepassay::generation
