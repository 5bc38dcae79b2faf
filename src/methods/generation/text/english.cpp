// A small tagger: fixed lists for function words, and for the others WordNet's frequencies, weighed
// by the word before.
#include "methods/generation/text/english.hpp"

#include <algorithm>

namespace deepassay::generation {
namespace {

using Cue = Token::Cue;

struct WordClass {
  std::string_view words;
  Cue cue = Cue::none;
  bool is_verb = false;
};

constexpr std::array word_classes{
    WordClass{
        " a an the my your his her its our their every each some any another no these those "
        "such of in on at "
        "by for with from into about over under between through without against among like except "
        "despite past near round above below behind beyond across along around "
        "during inside outside since till until toward towards upon versus within own other same ",
        Cue::noun_phrase},
    WordClass{" i you he she we they it who which to can could may might must shall should will "
              "would cannot can't "
              "won't wouldn't couldn't shouldn't i'll you'll he'll she'll we'll they'll it'll i'd "
              "you'd he'd she'd "
              "we'd they'd never ",
              Cue::verb},
    WordClass{" do does did don't doesn't didn't dont doesnt didnt let's ", Cue::verb, true},
    WordClass{" am is are was were be been being has have had having isn't aren't wasn't weren't "
              "hasn't haven't "
              "hadn't ain't i'm you're we're they're it's he's she's that's there's what's who's "
              "here's i've you've "
              "we've they've ",
              Cue::after_auxiliary, true},
    WordClass{" and or but nor so yet if because as than then that this though although while when "
              "where why how "
              "what whom whose me him us them there here all both either one two up down out off "
              "too very just "
              "only also even more most less least much many few after before not none nobody "
              "nothing nowhere "
              "neither hardly barely scarcely seldom rarely br "},
};

const WordClass* class_of(const std::string& word) {
  const std::string padded = " " + word + " ";
  const auto* const found = std::ranges::find_if(word_classes, [&](const WordClass& kind) {
    return kind.words.find(padded) != std::string_view::npos;
  });
  return found != word_classes.end() ? found : nullptr;
}

bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || static_cast<unsigned char>(letter) >= 0x80;
}

/// A word includes the apostrophes and hyphens inside it.
std::size_t end_of_word(std::string_view text, std::size_t start) {
  std::size_t end = start;
  while (end < text.size() &&
         (is_letter(text[end]) || ((text[end] == '\'' || text[end] == '-') &&
                                   end + 1 < text.size() && is_letter(text[end + 1]))))
    ++end;
  return end;
}

std::array<std::optional<PartOfSpeech>, 4> likeliest_parts(const std::string& word,
                                                           const WordNet& wordnet) {
  std::array<double, 4> weights{};
  for (const PartOfSpeech part : all_parts) {
    // A base form's count includes its other inflections.
    for (const std::string& base : wordnet.base_forms(word, part))
      weights[static_cast<std::size_t>(part)] +=
          (wordnet.frequency(base, part) + 0.5) * (base == word ? 1 : 0.3);
  }
  const bool is_participle = word.ends_with("ed") || word.ends_with("ing") || word.ends_with("en");
  if (std::ranges::max(weights) == 0)
    weights[word.ends_with("ed") || word.ends_with("ing") ? 1 : 0] = 1;
  const std::array verb_factors{is_participle ? 1.0 : 0.3, 0.01, 30.0, is_participle ? 3.0 : 0.3};
  std::array<std::optional<PartOfSpeech>, 4> parts;
  for (std::size_t cue = 0; cue < parts.size(); ++cue) {
    std::array<double, 4> weighed = weights;
    weighed[1] *= verb_factors[cue];
    parts[cue] = all_parts[std::ranges::max_element(weighed) - weighed.begin()];
  }
  return parts;
}

}  // namespace

Token English::analyse(std::string_view spelling) const {
  const std::string lower = to_lower(spelling);
  const auto start =
      static_cast<std::size_t>(std::ranges::find_if(lower, is_letter) - lower.begin());
  const std::size_t end = end_of_word(lower, start);
  Token token{std::string(spelling), lower.substr(start, end - start), start,
              lexicon_.count(spelling, wordnet_)};
  const WordClass* kind = class_of(token.word);
  const bool is_markup =
      lower.substr(0, start).ends_with('<') || lower.substr(0, start).ends_with("</");
  token.is_structural =
      kind != nullptr || is_markup || token.word.empty() || token.word.ends_with("n't");
  if (!token.is_structural) token.parts = likeliest_parts(token.word, wordnet_);
  if (kind != nullptr && kind->is_verb) token.parts.fill(PartOfSpeech::verb);
  if (token.word == "like") token.parts[static_cast<std::size_t>(Cue::verb)] = PartOfSpeech::verb;
  if (end < lower.size()) return token;
  if (kind != nullptr) token.cue = kind->cue;
  if (kind == nullptr && (token.parts[0] == PartOfSpeech::adjective || token.word.ends_with("'s")))
    token.cue = Cue::noun_phrase;
  return token;
}

std::vector<const Token*> English::tokens(std::string_view text) const {
  const std::vector<std::string_view> spellings = words_of(text);
  std::vector<const Token*> found;
  found.reserve(spellings.size());
  const std::scoped_lock lock(mutex_);
  for (const std::string_view spelling : spellings) {
    const auto [entry, is_new] = known_.try_emplace(std::string(spelling));
    if (is_new) entry->second = analyse(spelling);
    found.push_back(&entry->second);
  }
  return found;
}

}  // namespace deepassay::generation
