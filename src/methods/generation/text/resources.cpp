#include "methods/generation/text/resources.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/folder.hpp"
#include "core/not_applicable.hpp"
#include "core/process/process.hpp"
#include "formats/bytes.hpp"

namespace deepassay::generation {
namespace {

std::optional<Path> path_in_environment(const char* name) {
  const std::string value = environment_value(name);
  return value.empty() ? std::nullopt : std::optional<Path>(value);
}

std::vector<std::string_view> split_at(std::string_view text, bool (*is_gap)(char)) {
  std::vector<std::string_view> parts;
  for (const auto* start = text.begin(); start != text.end();) {
    const auto* const end = std::find_if(start, text.end(), is_gap);
    if (end != start) parts.emplace_back(start, end);
    start = end == text.end() ? end : end + 1;
  }
  return parts;
}

/// Adds `package`, unpacked or not, in each folder that NLTK's downloader uses.
void add_nltk_places(const std::string& package, std::vector<Path>& places) {
  std::vector<Path> roots;
  const std::string listed = path_in_environment("NLTK_DATA").value_or("").string();
  for (const std::string_view root : split_at(listed, [](char letter) { return letter == ':'; }))
    roots.emplace_back(root);
  for (const char* name : {"HOME", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const std::optional<Path> root = path_in_environment(name))
      roots.push_back(*root / "nltk_data");
  }
  roots.insert(roots.end(), {"/usr/share/nltk_data", "/usr/local/share/nltk_data"});
  for (const Path& root : roots)
    places.insert(places.end(), {root / package, root / (package + ".zip")});
}

void add_vader_places(std::vector<Path>& places) {
  std::error_code ignored;
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::optional<Path> root = path_in_environment(name);
    if (!root || !is_directory(*root / "lib", ignored)) continue;
    for (const Path& python : list_folder(*root / "lib")) {
      if (python.filename().string().starts_with("python"))
        places.push_back(python / "site-packages/vaderSentiment");
    }
  }
}

struct ResourceSpec {
  std::string_view what;
  const char* variable;
  /// A resource is recognised by having one of these files.
  Names marks;
  std::vector<Path> places;
  std::string_view advice;
};

Resource find(const ResourceSpec& wanted, std::optional<Path> given) {
  const auto is_it = [&](const Resource& resource) {
    return std::ranges::any_of(wanted.marks,
                               [&](const std::string& name) { return resource.has(name); });
  };
  if (!given) given = path_in_environment(wanted.variable);
  for (const Path& place : given ? std::vector{*given} : wanted.places) {
    if (Resource resource(place); is_it(resource)) return resource;
  }
  if (given)
    throw InputError("{}: has no {}, so it is not {}. {}", given->string(),
                     join_words(wanted.marks, " or "), wanted.what, wanted.advice);
  throw NotApplicable("texts need {}, which was not found. {}", wanted.what, wanted.advice);
}

}  // namespace

Resource::Resource(Path path) : path_(std::move(path)) {
  std::error_code ignored;
  if (path_.extension() == ".zip" && is_regular_file(path_, ignored))
    naming_errors(path_.string(), [&] { archive_.emplace(read_file(path_, most_bytes)); });
}

std::optional<std::string> Resource::locate(std::string_view name) const {
  if (archive_) {
    const auto found = std::ranges::find(archive_->names(), name, [](const std::string& member) {
      return Path(member).filename().string();
    });
    return found != archive_->names().end() ? std::optional(*found) : std::nullopt;
  }
  std::error_code ignored;
  for (const Path& place : {path_ / name, path_ / "dict" / name, path_}) {
    if (place.filename() == name && is_regular_file(place, ignored)) return place.string();
  }
  return std::nullopt;
}

std::string Resource::read(std::string_view name) const {
  const std::optional<std::string> place = locate(name);
  if (!place)
    throw InputError("{}: lacks {}; name the folder that holds all of its files", path_.string(),
                     name);
  std::string bytes =
      archive_ ? naming_errors(path_.string(),
                               [&] { return std::string(archive_->read(*place).view()); })
               : read_file(*place, most_bytes);
  if (marked_encoding(bytes) == nullptr && bytes.find('\0') == std::string::npos) return bytes;
  return naming_errors(*place, [&] { return decode_text(bytes); });
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines =
      split_at(text, [](char letter) { return letter == '\n' || letter == '\r'; });
  for (std::string_view& line : lines) line = trim(line);
  std::erase(lines, "");
  return lines;
}

std::vector<std::string_view> words_of(std::string_view text) {
  return split_at(text,
                  [](char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); });
}

Resource find_wordnet(const std::optional<Path>& given) {
  ResourceSpec wanted{
      "WordNet 3",
      "DEEPASSAY_WORDNET",
      {"index.noun"},
      {"/usr/share/wordnet", "/usr/local/WordNet-3.0"},
      "Install Debian's wordnet-base, or without root run 'python -m nltk.downloader wordnet', or "
      "name its folder or zip file with --wordnet"};
  add_nltk_places("corpora/wordnet", wanted.places);
  return find(wanted, given);
}

Resource find_lexicon(const std::optional<Path>& given) {
  ResourceSpec wanted{
      "an opinion lexicon",
      "DEEPASSAY_LEXICON",
      {"positive-words.txt", "vader_lexicon.txt"},
      {},
      "Run 'python -m nltk.downloader opinion_lexicon' for Hu and Liu's, or install vaderSentiment "
      "with pip or conda, or name a folder of positive-words.txt and negative-words.txt with "
      "--lexicon"};
  add_nltk_places("corpora/opinion_lexicon", wanted.places);
  add_nltk_places("sentiment/vader_lexicon", wanted.places);
  add_vader_places(wanted.places);
  return find(wanted, given);
}

}  // namespace deepassay::generation
