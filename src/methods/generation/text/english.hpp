#pragma once

#include <mutex>

#include "methods/generation/text/lexicon.hpp"

namespace deepassay::generation {

/// A token is the text between two spaces.
struct Token {
  /// A cue tells which kind of word is likely to follow this one.
  enum class Cue : std::uint8_t { none, noun_phrase, verb, after_auxiliary };

  std::string spelling;
  /// The token's first run of letters, in lower case, and the position where it starts.
  std::string word;
  std::size_t word_start = 0;
  SentimentCounts sentiment;
  Cue cue = Cue::none;
  /// The likeliest part of speech after each kind of cue. Function words have none, except verbs.
  std::array<std::optional<PartOfSpeech>, 4> parts;
  /// This is true for a function word, a negator or markup.
  bool is_structural = false;

  std::optional<PartOfSpeech> part_after(const Token* before) const {
    return parts[static_cast<std::size_t>(before != nullptr ? before->cue : Cue::none)];
  }
};

/// Analyses each spelling once. Threads may share one.
class English {
 public:
  /// Throws InputError if the files of WordNet or the lexicon are missing or malformed.
  English(const Resource& wordnet_files, const Resource& lexicon_files)
      : wordnet_(wordnet_files), lexicon_(lexicon_files) {}

  /// The tokens live as long as this object does.
  std::vector<const Token*> tokens(std::string_view text) const;
  const WordNet& wordnet() const { return wordnet_; }

 private:
  Token analyse(std::string_view spelling) const;

  WordNet wordnet_;
  Lexicon lexicon_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string, Token> known_;
};

}  // namespace deepassay::generation
