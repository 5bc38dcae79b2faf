#include "formats/vocabulary_file.hpp"

#include "formats/bytes.hpp"
#include "formats/json_file.hpp"

namespace deepassay {
namespace {

using UnorderedJson = nlohmann::json;

void find_unknown(VocabularyFile& vocabulary, const Names& spellings) {
  for (const std::string& word : spellings) {
    if (vocabulary.ids.contains(word)) vocabulary.unknown = vocabulary.ids.at(word);
  }
}

VocabularyFile from_list(const Names& words) {
  VocabularyFile vocabulary;
  for (std::size_t id = 0; id < words.size(); ++id) {
    if (words[id].empty() && id > 0) throw InputError("line {} is empty; remove it", id + 1);
    if (words[id].find_first_of(" \t") != std::string::npos) {
      throw InputError("line {}: {} is not one word; give a word a line, or a JSON object of ids",
                       id + 1, quote(words[id]));
    }
    if (!vocabulary.ids.emplace(words[id], id).second)
      throw InputError("line {}: {} is listed twice", id + 1, quote(words[id]));
  }
  return vocabulary;
}

VocabularyFile from_lines(std::string_view text) {
  Names words;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    words.emplace_back(text.substr(0, end));
    words.back().erase(words.back().find_last_not_of(" \t") + 1);
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
  while (!words.empty() && words.back().empty()) words.pop_back();
  return from_list(words);
}

VocabularyFile from_index(const UnorderedJson& index) {
  VocabularyFile vocabulary{.is_word_index = true};
  for (const auto& [word, id] : index.items()) {
    // Ids reach the model as floats, which represent every integer up to 2^24 exactly.
    if (!id.is_number_unsigned() || id > 1 << 24)
      throw InputError("the id of {} is not a whole number from 0 to 2^24", quote(word));
    vocabulary.ids[word] = id.get<std::int32_t>();
  }
  return vocabulary;
}

VocabularyFile from_tokenizer(const UnorderedJson& config) {
  if (config.value("char_level", false) || config.value("split", " ") != " ")
    throw InputError("only a Tokenizer that splits words at spaces is supported");
  VocabularyFile vocabulary =
      from_index(parse_unordered_json(config.at("word_index").get<std::string>()));
  vocabulary.filters = config.at("filters").get<std::string>();
  vocabulary.lower = config.at("lower").get<bool>();
  if (config.at("num_words").is_number_unsigned())
    vocabulary.word_limit = config.at("num_words").get<std::int64_t>();
  if (config.at("oov_token").is_string())
    find_unknown(vocabulary, {config.at("oov_token").get<std::string>()});
  return vocabulary;
}

}  // namespace

VocabularyFile parse_vocabulary(std::string_view file) {
  const std::string text = decode_text(file);
  const std::string_view content = trim(text);
  const bool is_list = content.starts_with('[') && trim(content.substr(1)).starts_with('"');
  VocabularyFile vocabulary = expecting("a vocabulary", [&] {
    if (!content.starts_with('{') && !is_list) return from_lines(text);
    const UnorderedJson document = parse_unordered_json(text);
    if (is_list) return from_list(document.get<Names>());
    const bool saved = document.value("class_name", UnorderedJson()) == "Tokenizer";
    return saved ? from_tokenizer(document.at("config")) : from_index(document);
  });
  if (vocabulary.ids.empty()) throw InputError("it lists no word");
  if (!vocabulary.filters) find_unknown(vocabulary, {"<OOV>", "<UNK>", "<unk>", "[UNK]"});
  return vocabulary;
}

}  // namespace deepassay
