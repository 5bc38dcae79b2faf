#pragma once

#include <memory>

#include "core/random.hpp"
#include "project/program/program.hpp"
#include "project/program/python_worker.hpp"

namespace deepassay {

class PythonPool;

/// One of the user's Python functions; docs/reference/extensions.md describes each kind.
struct Extension {
  /// The kind is "operator", "feature", "metric" or "change".
  std::string kind;
  std::string name;
  /// The first line of its docstring.
  std::string meaning;
  /// Identifies its source, the local modules that it imports, and the files and variables that it
  /// names.
  std::string digest;
  /// This map is the extension's entry in the project file.
  Setting entry;
  std::shared_ptr<PythonPool> pool;
  /// These modification times reveal an edit to the digest's files while a command runs.
  std::map<Path, std::filesystem::file_time_type> file_times;

  /// The worker checks that the returned arrays fit the kind. Threads may call it at once. Throws
  /// ExtensionError, Interrupted, or RunError if its inputs no longer are what the digest says.
  std::vector<Array> call(Message request, Stream stream) const;
};

using Extensions = std::vector<std::shared_ptr<const Extension>>;

/// Reads the section `extensions:`, whose paths are relative to `folder`, and runs its files. The
/// host gets their output and tracebacks. Throws InputError if a function cannot be loaded.
Extensions read_extensions(const Setting& section, const Path& folder, const ProgramHost& host);

Extensions of_kind(const Extensions& all, std::string_view kind);

/// Returns null if no extension has this kind and name.
std::shared_ptr<const Extension> find_extension(const Extensions& all, std::string_view kind,
                                                std::string_view name);

/// Converts a setting for a Python function: numbers, true and false as such, other words as text.
Json plain_value(const Setting& setting);

/// Returns class indices, or else a row of numbers for each input.
Array target_array(std::span<const float> targets, std::size_t classes, std::size_t width);

}  // namespace deepassay
