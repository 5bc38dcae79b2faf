#pragma once

#include <optional>

#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/zip.hpp"

namespace deepassay::generation {

/// Reads text files from a folder, a zip archive or a single file. A missing one throws InputError.
class Resource {
 public:
  /// The limit keeps a wrong path to a huge file from filling the memory.
  static constexpr std::size_t most_bytes = 200'000'000;

  explicit Resource(Path path);

  bool has(std::string_view name) const { return locate(name).has_value(); }
  /// Reads UTF-8 or marked UTF-16. Hu and Liu's lists are in a code page, whose bytes are kept.
  std::string read(std::string_view name) const;
  const Path& path() const { return path_; }

 private:
  std::optional<std::string> locate(std::string_view name) const;

  Path path_;
  std::optional<Zip> archive_;
};

/// Returns the lines that are not blank, trimmed.
std::vector<std::string_view> lines_of(std::string_view text);
std::vector<std::string_view> words_of(std::string_view text);

// These functions look at the given path, or else where the environment or a package has put the
// files. Their errors say how to get the files.
Resource find_wordnet(const std::optional<Path>& given);
Resource find_lexicon(const std::optional<Path>& given);

}  // namespace deepassay::generation
