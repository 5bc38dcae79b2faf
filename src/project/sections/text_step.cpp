// This file reads the preprocessing step `tokenize`.
#include "formats/bytes.hpp"
#include "formats/vocabulary_file.hpp"
#include "project/keys.hpp"
#include "project/sections/steps.hpp"

namespace deepassay {
namespace {

/// Token ids are held in 32-bit floats, which represent integers exactly only up to 2^24.
constexpr std::int64_t max_id = 1 << 24;

VocabularyFile read_vocabulary(const Setting& setting, const Path& folder) {
  const Path path = folder / setting.text();
  return setting.placing_errors([&] {
    const Bytes content = read_unpacked(path);
    return naming_errors(path.string(), [&] { return parse_vocabulary(content.view()); });
  });
}

void read_options(const Setting& options, Tokenizer& tokenizer) {
  tokenizer.length = options.at("length").integer(1, 100'000);
  if (const Setting* lower = options.find("lower")) tokenizer.lower = lower->flag();
  if (const Setting* side = options.find("padding"))
    tokenizer.pad_before = side->word({"pre", "post"}) == "pre";
  if (const Setting* side = options.find("truncating"))
    tokenizer.cut_before = side->word({"pre", "post"}) == "pre";
  if (const Setting* start = options.find("start")) tokenizer.start = start->integer(0, max_id);
  if (const Setting* unknown = options.find("unknown")) {
    tokenizer.unknown.reset();
    if (!unknown->is("drop")) tokenizer.unknown = unknown->integer(0, max_id);
  }
}

void adopt(const VocabularyFile& vocabulary, const Setting& options, Tokenizer& tokenizer) {
  const Setting* offset = options.find("offset");
  const Setting* words = options.find("words");
  const std::int64_t shift = offset != nullptr ? offset->integer(0, 1000) : 0;
  const std::int64_t limit =
      words != nullptr ? words->integer(2, max_id) : vocabulary.word_limit.value_or(max_id);
  tokenizer.lower = vocabulary.lower.value_or(tokenizer.lower);
  tokenizer.punctuation = vocabulary.filters.value_or(tokenizer.punctuation);
  tokenizer.unknown.reset();
  if (vocabulary.unknown) tokenizer.unknown = *vocabulary.unknown + shift;
  for (const auto& [word, id] : vocabulary.ids) {
    if (id + shift < limit) tokenizer.ids[word] = static_cast<std::int32_t>(id + shift);
  }
}

}  // namespace

Tokenizer read_tokenizer(const Setting& options, const RawSet& train, const Names& texts,
                         const Path& folder) {
  check_keys(options, keys_of("preprocess.tokenize"));
  const Setting* file = options.find("vocabulary");
  const VocabularyFile vocabulary =
      file != nullptr ? read_vocabulary(*file, folder) : VocabularyFile{};
  const Setting* style = options.find("style");
  const bool is_legacy = style != nullptr
                             ? style->word({"text_vectorization", "tokenizer"}) == "tokenizer"
                             : vocabulary.is_word_index;
  Tokenizer tokenizer = is_legacy ? Tokenizer::legacy() : Tokenizer{};
  if (file != nullptr) adopt(vocabulary, options, tokenizer);
  read_options(options, tokenizer);
  if (static_cast<double>(texts.size()) * static_cast<double>(4 * tokenizer.length) >
      max_data_bytes)
    options.at("length").fail("the ids would take more than the limit of {}",
                              format_bytes(max_data_bytes));
  if (file != nullptr) return tokenizer;
  if (const Setting* offset = options.find("offset"))
    offset->fail("it is for a 'vocabulary', which is missing");
  if (train.stands_in)
    options.fail("words are numbered from the training set; add that, or give a 'vocabulary'");
  std::vector<std::string_view> own;
  own.reserve(train.rows());
  for (std::size_t row = 0; row < train.rows(); ++row)
    own.emplace_back(texts[train.picked.empty() ? row : train.picked[row]]);
  const Setting* words = options.find("words");
  tokenizer.learn(own, words != nullptr ? words->integer(2, max_id) : 10'000);
  return tokenizer;
}

}  // namespace deepassay
