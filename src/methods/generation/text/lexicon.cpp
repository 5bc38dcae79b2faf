#include "methods/generation/text/lexicon.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "formats/bytes.hpp"

namespace deepassay::generation {
namespace {

bool is_comment(std::string_view line) { return line.starts_with(';') || line.starts_with('#'); }

std::unordered_set<std::string> read_list(const Resource& files, std::string_view name) {
  std::unordered_set<std::string> words;
  const std::string file = to_lower(files.read(name));
  for (std::string_view line : lines_of(file)) {
    if (is_comment(line)) continue;
    // A spreadsheet adds empty cells and quotes.
    line = line.substr(0, line.find_last_not_of(",;\t\" ") + 1);
    if (line.starts_with('"')) line.remove_prefix(1);
    if (line.find_first_of(",;\t") != std::string_view::npos)
      throw InputError("{}: {} should have one word on each line, not {}", files.path().string(),
                       name, quote(line));
    if (!line.empty()) words.emplace(line);
  }
  return words;
}

}  // namespace

Lexicon::Lexicon(const Resource& files) {
  if (files.has("positive-words.txt")) {
    positive_ = read_list(files, "positive-words.txt");
    negative_ = read_list(files, "negative-words.txt");
  } else {
    const std::string file = to_lower(files.read("vader_lexicon.txt"));
    for (const std::string_view line : lines_of(file)) {
      const std::string_view rest = line.substr(std::min(line.find('\t'), line.size() - 1) + 1);
      const std::optional<double> valence = parse_number(rest.substr(0, rest.find('\t')));
      if (!valence)
        throw InputError("{}: each line should have a word, a tab and its valence, not {}",
                         files.path().string(), quote(line));
      if (*valence != 0)
        (*valence > 0 ? positive_ : negative_).emplace(line.substr(0, line.find('\t')));
    }
  }
  if (positive_.empty() || negative_.empty())
    throw InputError("{}: the lexicon needs both positive and negative words",
                     files.path().string());
}

SentimentCounts Lexicon::count(std::string_view text, const WordNet& wordnet) const {
  std::string letters = to_lower(text);
  std::ranges::replace_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
  SentimentCounts sentiment;
  for (const std::string_view word : words_of(letters)) {
    // Two stop words are skipped, or "won't" would count as "won", and "has" as its lemma "ha".
    if (word == "won" || word == "has") continue;
    const std::string lemma = wordnet.noun_lemma(std::string(word));
    sentiment.positive += positive_.contains(lemma) ? 1 : 0;
    sentiment.negative += negative_.contains(lemma) ? 1 : 0;
  }
  return sentiment;
}

}  // namespace deepassay::generation
