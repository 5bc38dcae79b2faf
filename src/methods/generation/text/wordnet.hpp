#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

#include "methods/generation/text/resources.hpp"

namespace deepassay::generation {

enum class PartOfSpeech : std::uint8_t { noun, verb, adjective, adverb };
inline constexpr std::array all_parts{PartOfSpeech::noun, PartOfSpeech::verb,
                                      PartOfSpeech::adjective, PartOfSpeech::adverb};

/// Reads Princeton's WordNet 3 in lower case. A missing or damaged file throws InputError.
class WordNet {
 public:
  explicit WordNet(const Resource& files);
  WordNet(const WordNet&) = delete;
  WordNet& operator=(const WordNet&) = delete;

  /// Returns the known words among `word` and its irregular base forms, or else its regular ones.
  Names base_forms(const std::string& word, PartOfSpeech part) const;
  /// Returns the word's shortest base form as a noun, or else the word itself.
  std::string noun_lemma(const std::string& word) const;
  /// Returns the synonyms of all senses of all base forms, sorted and with spaces for underscores.
  Names synonyms(const std::string& word) const;
  /// Returns the synonyms of only the commonest sense of `word` as it stands.
  Names close_synonyms(const std::string& word, PartOfSpeech part) const;
  /// Returns how often the word occurs as that part of speech in WordNet's tagged texts.
  double frequency(const std::string& word, PartOfSpeech part) const;

 private:
  using LineIndex = std::unordered_map<std::string_view, std::string_view>;
  struct PartFiles {
    std::array<std::string, 3> files;
    /// These indexes find a line of `files` by its first word.
    LineIndex index;
    LineIndex senses;
    LineIndex exceptions;
    std::unordered_map<std::string, double> frequencies;
  };

  const PartFiles& section(PartOfSpeech part) const {
    return sections_[static_cast<std::size_t>(part)];
  }
  void add_synonyms(const std::string& word, PartOfSpeech part, std::size_t most_senses,
                    Names& found) const;

  Path path_;
  std::array<PartFiles, 4> sections_;
};

}  // namespace deepassay::generation
