#pragma once

#include "core/json.hpp"
#include "formats/setting.hpp"

namespace deepassay {

/// Returns JSON in which every scalar is the text that the file has, so that it can be written
/// again unchanged.
Json as_written(const Setting& setting);

/// Returns the text of a project file that has the `replaced` sections as `fresh` has them, or not
/// at all, and every other as `earlier` has it, with its comments. Both texts must be valid.
std::string update_project(const std::string& earlier, const std::string& fresh,
                           const Names& replaced);

/// The project file as `init` finds it, which may be missing.
class EarlierProjectFile {
 public:
  /// Throws InputError for a file that cannot be read, since replacing it would drop its gates.
  explicit EarlierProjectFile(Path path);

  const Setting& content() const { return content_; }

  /// These return the `fresh` project with those of the user's sections that still fit it.
  std::string with_subject(const std::string& fresh) const;
  std::string with_script(const std::string& fresh) const;

  /// Overwrites the file with `text`. Returns sentences that say where any earlier content went.
  std::string replace(const std::string& text) const;

 private:
  std::string updated(const std::string& fresh, Names replaced) const;

  Path path_;
  std::string bytes_;
  Setting content_;
};

/// Writes a project that does not load yet beside `project`, and returns its path. It never
/// replaces a draft that the user has edited.
Path write_draft(const Path& project, const std::string& text);

}  // namespace deepassay
