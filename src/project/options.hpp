// Flags and project keys. Each is declared once, and the parser, --help, the man page, the check of
// a section's keys and the reference all come from that declaration.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/setting.hpp"

namespace deepassay {

struct Option {
  /// An option takes one value, one each time it is given, also several between commas, or all the
  /// words that follow.
  enum class Count : std::uint8_t { one, repeated, commas, many };

  /// The flag is written like "--top" or "-j,--jobs", or names a positional argument. A plain key
  /// has none.
  std::string flag;
  /// The key in its section of the project file, if it has one. A flag overrides its key.
  std::string key;
  /// This word stands for the value in --help, as in "FILE". A switch has none.
  std::string value;
  /// The help ends with the default in brackets.
  std::string help;
  Count count = Count::one;
  Names choices;
  std::optional<std::pair<std::int64_t, std::int64_t>> range;
  Names excluded;
  Names needed;
  bool is_required = false;
  bool is_path = false;

  /// Returns the option as the user types it, such as "-j,--jobs N".
  std::string usage() const;

  Option&& takes(Count how_many) &&;
  Option&& one_of(Names words) &&;
  Option&& between(std::int64_t least, std::int64_t most) &&;
  Option&& excludes(Names flags) &&;
  Option&& needs(Names flags) &&;
  Option&& required() &&;
  /// A flag's path starts at the working folder and a key's at the project file, so such a flag
  /// overrides its key with an absolute path.
  Option&& path() &&;
};

using Options = std::vector<Option>;

/// Declares a flag or a positional argument that has no key.
Option flag_option(std::string flag, std::string value, std::string help);
/// Declares a key that has no flag.
Option key_option(std::string key, std::string help);
/// Declares a key such as seed_inputs together with its flag, --seed-inputs.
Option shared_option(std::string key, std::string value, std::string help);

Options operator+(Options first, const Options& second);

/// Throws InputError if the section has a key that `options` do not declare.
void check_keys(const Setting& section, const Options& options);

/// The keys of one section of the project file, for the reference.
struct SectionKeys {
  /// The path is written like "training.early_stopping".
  std::string path;
  Options keys;
};

/// A parsed command line. Its accessors throw InputError, which names the flag.
struct Arguments {
  /// These words name the command, as in {"stats", "kill"}.
  Names command;
  /// Values are kept under the flag's long name, such as "--out", or the positional argument's
  /// name.
  std::map<std::string, Names> given;
  /// The whole command line, without the program.
  Names words;
  /// These words follow "--", and a command passes them on to the user's script.
  Names passed_on;

  Names values(const std::string& flag) const;
  std::optional<std::string> value(const std::string& flag) const;
  /// Returns whether a switch is on, or another flag is given.
  bool has(const std::string& flag) const;
  std::optional<Path> path(const std::string& flag) const;
  std::vector<Path> paths(const std::string& flag) const;
  std::optional<std::int64_t> integer(const std::string& flag) const;
  std::optional<std::size_t> count(const std::string& flag) const;
  /// Returns the values as a key would hold them, for Setting's checks and conversions.
  Setting setting(const std::string& flag) const;

  void set(const std::string& flag, std::string text) { given[flag] = {std::move(text)}; }

  /// Returns `section` with the given flags of `options` in the place of their keys.
  Setting override_keys(Setting section, const Options& options) const;
};

}  // namespace deepassay
