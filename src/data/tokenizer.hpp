#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "core/array.hpp"
#include "core/text.hpp"

namespace deepassay {

/// Turns texts into rows of word ids, padded with 0. The defaults are those of Keras'
/// TextVectorization.
struct Tokenizer {
  std::int64_t length = 0;
  bool lower = true;
  /// These characters are deleted, or with `punctuation_splits` end a word.
  std::string punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";
  bool punctuation_splits = false;
  /// Letters beyond ASCII are lowered too, as Python does and TensorFlow does not.
  bool lower_beyond_ascii = false;
  /// Padding goes before the words, and a long text loses its start.
  bool pad_before = false;
  bool cut_before = false;
  /// The id of unknown words; without one they are left out.
  std::optional<std::int32_t> unknown = 1;
  /// An id that starts every text.
  std::optional<std::int32_t> start;
  std::unordered_map<std::string, std::int32_t> ids;

  /// Returns the settings of Keras' older Tokenizer and pad_sequences.
  static Tokenizer legacy();

  Names split(std::string_view text) const;
  /// Numbers the commonest words of `texts`, with ids below `limit` that mean nothing else.
  void learn(std::span<const std::string_view> texts, std::size_t limit);
  Array encode(const Names& texts) const;
};

}  // namespace deepassay
