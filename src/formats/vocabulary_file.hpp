#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace deepassay {

struct VocabularyFile {
  std::unordered_map<std::string, std::int32_t> ids;
  /// The vocabulary came from Keras' Tokenizer, or has the form of its word index.
  bool is_word_index = false;
  /// These settings are recorded by a saved Keras Tokenizer.
  std::optional<std::string> filters;
  std::optional<bool> lower;
  std::optional<std::int64_t> word_limit;
  std::optional<std::int32_t> unknown;
};

/// Parses text with a word on each line, or a JSON list of words, numbered from 0; a JSON object of
/// words and their ids; or what Tokenizer.to_json() writes. Throws InputError for any other form.
VocabularyFile parse_vocabulary(std::string_view file);

}  // namespace deepassay
