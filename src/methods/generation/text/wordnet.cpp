#include "methods/generation/text/wordnet.hpp"

#include <algorithm>
#include <charconv>
#include <span>

#include "core/error.hpp"

namespace deepassay::generation {
namespace {

using SuffixRule = std::pair<std::string_view, std::string_view>;

std::vector<SuffixRule> endings_of(PartOfSpeech part) {
  if (part == PartOfSpeech::noun)
    return {{"s", ""},      {"ses", "s"},   {"ves", "f"},   {"xes", "x"}, {"zes", "z"},
            {"ches", "ch"}, {"shes", "sh"}, {"men", "man"}, {"ies", "y"}};
  if (part == PartOfSpeech::verb)
    return {{"s", ""},   {"ies", "y"}, {"es", "e"},  {"es", ""},
            {"ed", "e"}, {"ed", ""},   {"ing", "e"}, {"ing", ""}};
  if (part == PartOfSpeech::adjective) return {{"er", ""}, {"est", ""}, {"er", "e"}, {"est", "e"}};
  return {};
}

/// Returns 0 if there is no such field, or it is not a number.
std::size_t count_at(std::span<const std::string_view> fields, std::size_t index, int base = 10) {
  std::size_t count = 0;
  if (index < fields.size())
    std::from_chars(fields[index].begin(), fields[index].end(), count, base);
  return count;
}

std::unordered_map<std::string_view, std::string_view> by_first_word(std::string_view file) {
  // The licence comes first, on indented lines.
  while (file.starts_with("  "))
    file.remove_prefix(
        std::min(file.find_first_not_of("\r\n", file.find_first_of("\r\n")), file.size()));
  std::unordered_map<std::string_view, std::string_view> lines;
  for (const std::string_view line : lines_of(file)) lines[line.substr(0, line.find(' '))] = line;
  return lines;
}

Names without(Names words, const std::string& word) {
  std::ranges::sort(words);
  words.erase(std::ranges::unique(words).begin(), words.end());
  std::erase(words, word);
  return words;
}

}  // namespace

WordNet::WordNet(const Resource& files) : path_(files.path()) {
  constexpr std::array names{"noun", "verb", "adj", "adv"};
  for (std::size_t part = 0; part < names.size(); ++part) {
    PartFiles& own = sections_[part];
    own.files = {files.read(fmt::format("index.{}", names[part])),
                 files.read(fmt::format("data.{}", names[part])),
                 files.read(fmt::format("{}.exc", names[part]))};
    own.index = by_first_word(own.files[0]);
    own.senses = by_first_word(own.files[1]);
    own.exceptions = by_first_word(own.files[2]);
    if (own.index.empty() || own.senses.empty())
      throw InputError("{0}: index.{1} or data.{1} is empty; get WordNet again", path_.string(),
                       names[part]);
  }
  // A line is like "good%3:00:01:: 1 190", where the parts count from 1, and 5 is an adjective too.
  const std::string counts = files.read("cntlist.rev");
  for (const std::string_view line : lines_of(counts)) {
    const std::size_t mark = line.find('%');
    if (mark == std::string_view::npos || mark + 1 == line.size() || line[mark + 1] < '1' ||
        line[mark + 1] > '5')
      continue;
    const std::size_t part = line[mark + 1] == '5' ? 2 : line[mark + 1] - '1';
    sections_[part].frequencies[std::string(line.substr(0, mark))] +=
        static_cast<double>(count_at(words_of(line), 2));
  }
}

Names WordNet::base_forms(const std::string& word, PartOfSpeech part) const {
  const PartFiles& own = section(part);
  Names forms{word};
  if (const auto irregular = own.exceptions.find(word); irregular != own.exceptions.end()) {
    const std::vector<std::string_view> listed = words_of(irregular->second);
    forms.insert(forms.end(), listed.begin() + 1, listed.end());
  } else {
    for (const auto& [ending, base] : endings_of(part)) {
      if (word.ends_with(ending))
        forms.push_back(word.substr(0, word.size() - ending.size()).append(base));
    }
  }
  Names known;
  for (const std::string& form : forms) {
    if (own.index.contains(form) && std::ranges::count(known, form) == 0) known.push_back(form);
  }
  return known;
}

std::string WordNet::noun_lemma(const std::string& word) const {
  const Names forms = base_forms(word, PartOfSpeech::noun);
  return forms.empty() ? word : std::ranges::min(forms, {}, &std::string::size);
}

void WordNet::add_synonyms(const std::string& word, PartOfSpeech part, std::size_t most_senses,
                           Names& found) const {
  const PartFiles& own = section(part);
  const auto entry = own.index.find(word);
  if (entry == own.index.end()) return;
  const auto damaged = [&] {
    return InputError("{}: the entry for {} is damaged; get WordNet again", path_.string(),
                      quote(word));
  };
  // The third field counts the senses, whose keys end the line.
  const std::vector<std::string_view> fields = words_of(entry->second);
  const std::size_t senses = count_at(fields, 2);
  if (senses == 0 || senses > fields.size()) throw damaged();
  for (const std::string_view key :
       std::span(fields).last(senses).first(std::min(senses, most_senses))) {
    const auto sense = own.senses.find(key);
    if (sense == own.senses.end()) throw damaged();
    // The fourth field counts the words in hexadecimal, and a number follows each.
    const std::vector<std::string_view> members =
        words_of(sense->second.substr(0, sense->second.find('|')));
    const std::size_t count = count_at(members, 3, 16);
    if (count == 0 || count > members.size() || 4 + (2 * count) > members.size()) throw damaged();
    for (std::size_t i = 0; i < count; ++i) {
      const std::string_view member = members[4 + (2 * i)];
      std::string synonym = to_lower(member.substr(0, member.find('(')));
      std::ranges::replace(synonym, '_', ' ');
      if (!trim(synonym).empty()) found.push_back(std::move(synonym));
    }
  }
}

Names WordNet::synonyms(const std::string& word) const {
  Names found;
  for (const PartOfSpeech part : all_parts) {
    for (const std::string& base : base_forms(word, part))
      add_synonyms(base, part, std::string::npos, found);
  }
  return without(std::move(found), word);
}

Names WordNet::close_synonyms(const std::string& word, PartOfSpeech part) const {
  Names found;
  add_synonyms(word, part, 1, found);
  return without(std::move(found), word);
}

double WordNet::frequency(const std::string& word, PartOfSpeech part) const {
  const auto found = section(part).frequencies.find(word);
  return found != section(part).frequencies.end() ? found->second : 0;
}

}  // namespace deepassay::generation
