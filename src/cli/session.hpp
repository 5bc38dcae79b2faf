#pragma once

#include <iostream>
#include <string_view>

#include "cli/commands.hpp"
#include "core/stopwatch.hpp"
#include "methods/mutation/settings.hpp"
#include "report/progress.hpp"
#include "training/runners/local_runner.hpp"
#include "training/engine_copy/engine_copy.hpp"
#include "project/project.hpp"

namespace deepassay::cli {

inline constexpr int result_format_version = 1;

/// How a project's script is trained: by the engine's copy where that holds, or always by itself.
enum class Route : std::uint8_t { fastest, script };

/// What every command that trains needs: the project, checked whole, and a runner on its store.
class Session {
 public:
  /// Throws InputError.
  explicit Session(const CommonFlags& flags, Purpose purpose = Purpose::training);
  /// With `file` in place of the project file's content.
  Session(const CommonFlags& flags, Purpose purpose, Setting file, Route route = Route::fastest);

  const Project& project() const { return project_; }
  const engine::Device& device() const { return device_; }
  Store& store() { return store_; }
  const Subject& subject() const { return project_.subject; }
  const mutation::Settings& mutation_settings() const { return mutation_; }
  /// What --pull-request did to the subject.
  const Names& profile_notes() const { return profile_notes_; }
  Runner& runner() { return *runner_; }

  /// The model file's, or else those of instance 0, which is trained if need be. Throws RunError.
  Weights studied_weights();

  /// Puts the fields that all results share before `body`.
  Json result(std::string_view kind, const Json& body) const;

 private:
  std::unique_ptr<Runner> make_runner(const CommonFlags& flags, Purpose purpose, Setting given);

  Stopwatch watch_;
  Conventions conventions_;
  engine::Device device_;
  Store store_;
  Project project_;
  Names profile_notes_;
  mutation::Settings mutation_;
  report::ProgressDisplay display_;
  std::unique_ptr<Runner> runner_;
};

/// For the section `program:` of a script. The engine's copy is checked on this machine's cores.
EngineCopy engine_copy(const CommonFlags& flags, const Setting& section);

/// `file` with the engine's copy in the place of its script, where that holds, and else unchanged.
Setting with_engine_copy(const CommonFlags& flags, Setting file);

/// Throws InputError if writing `target` would replace one of the files that were `read`.
void require_other_file(const Path& target, const std::vector<Path>& read);

void print_warnings(const Names& warnings);

/// Writes the result to standard output: as JSON with --json, else as `text`.
void print_result(const CommonFlags& flags, const Json& result, std::string_view text);

}  // namespace deepassay::cli
