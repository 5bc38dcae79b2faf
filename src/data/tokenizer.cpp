#include "data/tokenizer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace deepassay {
namespace {

/// Lowers the two-byte capitals of Latin-1, Greek and Cyrillic.
void lower_common_alphabets(std::string& text) {
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    const auto lead = static_cast<unsigned char>(text[i]);
    if ((lead & 0xE0U) != 0xC0U) continue;
    unsigned point = ((lead & 0x1FU) << 6U) | (static_cast<unsigned char>(text[i + 1]) & 0x3FU);
    if ((point >= 0xC0 && point <= 0xDE && point != 0xD7) || (point >= 0x391 && point <= 0x3AB) ||
        (point >= 0x410 && point <= 0x42F)) {
      point += 0x20;
    } else if (point >= 0x400 && point <= 0x40F) {
      point += 0x50;
    }
    text[i] = static_cast<char>(0xC0U | (point >> 6U));
    text[i + 1] = static_cast<char>(0x80U | (point & 0x3FU));
  }
}

/// Marks of several bytes, such as typographic quotes, share their bytes with letters.
void replace_wide_marks(std::string& text, std::string_view marks, std::string_view replacement) {
  for (std::size_t start = 0; start < marks.size(); ++start) {
    const int length = std::countl_one(static_cast<unsigned char>(marks[start]));
    if (length < 2) continue;
    const std::string_view mark = marks.substr(start, length);
    for (auto at = text.find(mark); at != std::string::npos; at = text.find(mark, at))
      text.replace(at, mark.size(), replacement);
  }
}

}  // namespace

Tokenizer Tokenizer::legacy() {
  return {.punctuation = "!\"#$%&()*+,-./:;<=>?@[\\]^_`{|}~",
          .punctuation_splits = true,
          .lower_beyond_ascii = true,
          .pad_before = true,
          .cut_before = true,
          .unknown = std::nullopt};
}

Names Tokenizer::split(std::string_view text) const {
  enum class Use : std::uint8_t { letter, deleted, gap };
  std::array<Use, 256> uses{};
  for (const unsigned char mark : punctuation) {
    if (mark < 0x80) uses.at(mark) = punctuation_splits ? Use::gap : Use::deleted;
  }
  for (const char space : std::string_view(" \t\n\r\f\v"))
    uses.at(static_cast<unsigned char>(space)) = Use::gap;
  std::string folded = lower ? to_lower(text) : std::string(text);
  if (lower && lower_beyond_ascii) lower_common_alphabets(folded);
  replace_wide_marks(folded, punctuation, punctuation_splits ? " " : "");
  Names words(1);
  for (const char letter : folded) {
    const Use use = uses.at(static_cast<unsigned char>(letter));
    if (use == Use::letter) words.back() += letter;
    if (use == Use::gap && !words.back().empty()) words.emplace_back();
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

void Tokenizer::learn(std::span<const std::string_view> texts, std::size_t limit) {
  struct Counted {
    std::string word;
    std::size_t count = 0;
  };
  std::vector<Counted> counted;
  std::unordered_map<std::string, std::size_t> places;
  for (const std::string_view text : texts) {
    for (const std::string& word : split(text)) {
      const auto [place, added] = places.emplace(word, counted.size());
      if (added) counted.push_back({word});
      ++counted[place->second].count;
    }
  }
  // Keras' two tokenizers break ties by first appearance, and in reverse alphabetical order.
  if (!punctuation_splits) std::ranges::sort(counted, std::greater<>(), &Counted::word);
  std::ranges::stable_sort(counted, std::greater<>(), &Counted::count);
  std::int32_t id = std::max(unknown.value_or(0), start.value_or(0)) + 1;
  for (const Counted& entry : counted) {
    if (std::cmp_greater_equal(id, limit)) break;
    ids[entry.word] = id++;
  }
}

Array Tokenizer::encode(const Names& texts) const {
  const auto width = static_cast<std::size_t>(length);
  std::vector<std::int32_t> rows(texts.size() * width);
  for (std::size_t row = 0; row < texts.size(); ++row) {
    std::vector<std::int32_t> all;
    if (start) all.push_back(*start);
    for (const std::string& word : split(texts[row])) {
      const auto found = ids.find(word);
      const std::optional<std::int32_t> id = found != ids.end() ? found->second : unknown;
      if (id) all.push_back(*id);
    }
    const std::size_t kept = std::min(width, all.size());
    std::ranges::copy(cut_before ? std::span(all).last(kept) : std::span(all).first(kept),
                      rows.data() + (row * width) + (pad_before ? width - kept : 0));
  }
  return {{std::ssize(texts), length}, std::move(rows)};
}

}  // namespace deepassay
