#include "methods/generation/text/passage.hpp"

#include <algorithm>

namespace deepassay::generation {
namespace {

/// A text may have no word with a synonym, so the search for one gives up after this many draws.
constexpr int most_draws = 50;

bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }

bool ends_sentence(const Token* token) { return token->spelling.find('.') != std::string::npos; }

void replace(Passage& passage, std::size_t index, std::span<const Token* const> tokens) {
  const auto place = static_cast<std::ptrdiff_t>(index);
  if (tokens[0] != passage.tokens[index]) passage.origins[index] = Passage::added;
  passage.tokens[index] = tokens[0];
  passage.tokens.insert(passage.tokens.begin() + place + 1, tokens.begin() + 1, tokens.end());
  passage.origins.insert(passage.origins.begin() + place + 1, tokens.size() - 1, Passage::added);
}

/// Returns synonyms of the same polarity. Only a word of the seed has any, so that meanings do not
/// drift from one synonym to the next, and only if it cannot be a name.
Names safe_synonyms(const Passage& passage, std::size_t index, const English& english) {
  const Token& token = *passage.tokens[index];
  const std::optional<PartOfSpeech> part = passage.part_at(index);
  const bool is_name = is_capital(token.spelling[token.word_start]);
  if (token.is_structural || !part || is_name || passage.origins[index] == Passage::added)
    return {};
  // An inflected word that is also a base form, such as "saw" or "means", would get a wrong sense.
  if (english.wordnet().base_forms(token.word, *part) != Names{token.word}) return {};
  Names synonyms = english.wordnet().close_synonyms(token.word, *part);
  const SentimentCounts polarity = english.tokens(token.word)[0]->sentiment;
  std::erase_if(synonyms, [&](const std::string& synonym) {
    Passage phrase;
    phrase.tokens = english.tokens(synonym);
    phrase.count();
    return phrase.sentiment != polarity ||
           std::ranges::any_of(phrase.tokens, &Token::is_structural);
  });
  return synonyms;
}

bool use_synonym(Passage& passage, bool joins, const English& english, Guards guards,
                 Random& random) {
  for (int draw = 0; draw < most_draws; ++draw) {
    const std::size_t index = random.below(passage.tokens.size());
    const Token& token = *passage.tokens[index];
    if (token.word.empty() || token.word == "br" ||
        (joins && passage.part_at(index) != PartOfSpeech::adjective))
      continue;
    const bool is_joined =
        index + 1 < passage.tokens.size() && passage.origins[index + 1] == Passage::added;
    if (is_joined && guards == Guards::strict) continue;
    const Names synonyms = guards == Guards::strict ? safe_synonyms(passage, index, english)
                                                    : english.wordnet().synonyms(token.word);
    if (synonyms.empty()) continue;
    std::string synonym = synonyms[random.below(synonyms.size())];
    if (!joins && is_capital(token.spelling[token.word_start]) && synonym[0] >= 'a' &&
        synonym[0] <= 'z')
      synonym[0] = static_cast<char>(synonym[0] - 'a' + 'A');
    const std::size_t word_end = token.word_start + token.word.size();
    const std::string before = joins ? token.spelling.substr(0, word_end) + " and "
                                     : token.spelling.substr(0, token.word_start);
    replace(passage, index, english.tokens(before + synonym + token.spelling.substr(word_end)));
    return true;
  }
  return false;
}

/// Drops the halves of <br /> tags around a sentence, as in "/><br />So it ends.<br".
std::vector<const Token*> without_half_tags(std::vector<const Token*> sentence,
                                            const English& english) {
  while (!sentence.empty() &&
         (sentence[0]->spelling.starts_with("/>") || sentence[0]->spelling == "<br")) {
    const std::string_view first = sentence[0]->spelling;
    const std::vector<const Token*> rest = english.tokens(first.substr(first == "<br" ? 3 : 2));
    sentence.insert(sentence.erase(sentence.begin()), rest.begin(), rest.end());
  }
  if (!sentence.empty() && sentence.back()->spelling.ends_with("<br")) {
    const std::string_view last = sentence.back()->spelling;
    const std::vector<const Token*> rest = english.tokens(last.substr(0, last.size() - 3));
    sentence.pop_back();
    sentence.insert(sentence.end(), rest.begin(), rest.end());
  }
  return sentence;
}

bool repeat_sentence(Passage& passage, const English& english, Random& random) {
  std::vector<std::ptrdiff_t> starts{0};
  for (std::ptrdiff_t next = 1; next <= std::ssize(passage.tokens); ++next) {
    if (ends_sentence(passage.tokens[next - 1]) || next == std::ssize(passage.tokens))
      starts.push_back(next);
  }
  const std::size_t drawn = random.below(starts.size() - 1);
  const std::vector<const Token*> sentence = without_half_tags(
      {passage.tokens.begin() + starts[drawn], passage.tokens.begin() + starts[drawn + 1]},
      english);
  passage.tokens.insert(passage.tokens.end(), sentence.begin(), sentence.end());
  passage.origins.resize(passage.tokens.size(), Passage::added);
  return !sentence.empty();
}

void append_word(std::vector<TextRun>& runs, TextRun::Change change, const Token* token) {
  if (!runs.empty() && runs.back().change == change) {
    runs.back().text.append(" ").append(token->spelling);
  } else {
    runs.push_back({change, token->spelling});
  }
}

}  // namespace

void Passage::count() {
  sentiment = {};
  verbs = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    sentiment.positive += tokens[i]->sentiment.positive;
    sentiment.negative += tokens[i]->sentiment.negative;
    verbs += part_at(i) == PartOfSpeech::verb ? 1 : 0;
  }
}

std::string Passage::text() const {
  std::string joined;
  for (const Token* token : tokens)
    joined.append(joined.empty() ? "" : " ").append(token->spelling);
  return joined;
}

std::vector<TextRun> Passage::difference_from(const Passage& original) const {
  using Change = TextRun::Change;
  std::vector<TextRun> runs;
  std::size_t passed = 0;
  for (std::size_t first = 0; first <= tokens.size();) {
    std::size_t kept = first;
    while (kept < tokens.size() && origins[kept] == added) ++kept;
    const std::size_t place = kept < tokens.size() ? origins[kept] : original.tokens.size();
    for (; passed < place; ++passed) append_word(runs, Change::removed, original.tokens[passed]);
    for (; first < kept; ++first) append_word(runs, Change::added, tokens[first]);
    if (kept < tokens.size()) append_word(runs, Change::kept, tokens[kept]);
    ++first;
    ++passed;
  }
  return runs;
}

bool edit_passage(Passage& passage, const English& english, Guards guards, Random& random) {
  if (passage.tokens.empty()) return false;
  const std::size_t drawn = random.below(3);
  if (drawn != 1) return use_synonym(passage, drawn == 2, english, guards, random);
  return repeat_sentence(passage, english, random);
}

}  // namespace deepassay::generation
