#pragma once

#include <functional>
#include <map>
#include <optional>

#include "core/files.hpp"
#include "core/json.hpp"
#include "formats/setting.hpp"

namespace deepassay {

/// The version of job.json and of what programs write back; see docs/reference/programs.md.
inline constexpr int protocol_version = 1;

/// Where programs keep their files, and how the user is told what they do.
struct ProgramHost {
  Path store;
  std::function<void(const std::string&)> announce = [](const std::string&) {};
};

/// The user's own training program: a Python script under our hook, or any command.
struct Program {
  /// These are absolute: the folder where it would be run by hand, and our folder in the store.
  Path folder;
  Path store;
  /// The script's path is relative to `folder`, and empty for a command. If `is_module` is set, it
  /// is the name that `python -m` is given.
  Path script;
  bool is_module = false;
  /// A notebook's code, from read_code_cells(). Jobs get these cells and never open the notebook,
  /// so Jupyter may save it at any time. It is null for any other program.
  Json cells;
  /// The Python that runs the script, or the command's first word.
  Path executable;
  Names arguments;
  std::map<std::string, std::string> environment;
  /// The program reads these files, and a job may replace some. Paths are relative to `folder`.
  Names inputs;
  Names raw_files;
  std::vector<Path> writable;
  bool takes_csv = false;
  /// If this is set, the engine's copy of a script's training may stand in for the script.
  bool tries_engine = false;
  /// Shows a failed program's last output. That may hold a secret, so it goes into no result.
  std::function<void(const std::string&)> announce = [](const std::string&) {};
  std::optional<double> timeout;
  /// A mutant may take this many times as long as its work would take the original. The default
  /// leaves room for a busy machine, and still ends a mutant that loops for ever.
  double time_factor = 5;

  /// A script's survey wrote this folder, and the description in it.
  Path survey;
  Json description = Json::object();
  /// The parts of a recipe that an edit can reach, such as "epochs".
  Names adjustable;
  /// The sets that are the script's own.
  Names recorded_sets;
  /// Identifies everything that affects the training, except a job's data and edits.
  std::string digest;

  /// This is set if the program may write outside its folder, where parallel jobs would collide.
  bool runs_alone = false;
  /// These modification times reveal an edit to the digest's files while a command runs.
  std::map<Path, std::filesystem::file_time_type> file_times;

  /// Records the path's modification time in `file_times`, and returns its digest_of_path().
  std::string watch(const std::string& name);
  /// Throws RunError if a watched file changed, since jobs would be stored under a stale key.
  void require_files_unchanged() const;

  /// Returns `text` with the values of `environment` hidden, except those too short to be secrets.
  std::string without_secrets(std::string text) const;

  bool is_script() const { return !script.empty(); }
  std::string kind() const { return is_script() ? "script" : "command"; }
  std::string name() const { return (is_script() ? script : executable).filename().string(); }
};

/// Reads the section `program:`, whose paths are relative to `folder`. It runs nothing, and throws
/// InputError if the section is not valid.
Program read_program(const Setting& section, const Path& folder, const ProgramHost& host);

/// Returns the section's `python`, or else DEEPASSAY_PYTHON, or else the PATH's. Throws InputError
/// if that interpreter is not found.
Path find_python(const Setting& section, const Path& folder);

/// Returns the digest of a file's content, or of a folder's names and contents. Throws InputError
/// if a file cannot be read or the folders are nested too deeply.
std::string digest_of_path(const Path& path);

}  // namespace deepassay
