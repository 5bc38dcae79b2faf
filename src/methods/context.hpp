#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/conventions.hpp"
#include "core/stopwatch.hpp"
#include "methods/common_options.hpp"
#include "methods/result.hpp"
#include "project/project.hpp"
#include "training/engine_copy/engine_copy.hpp"
#include "training/runners/runner.hpp"
#include "training/store/store.hpp"
#include "training/trainer.hpp"

namespace deepassay {

namespace cluster {
class Supervisor;
}

/// A script is trained by the engine's copy of it where the two agree, or always by running it.
enum class Route : std::uint8_t { fastest, script };

/// All that a command works with: its arguments, the project, and the trainer, runner and store.
/// Nothing is read or made before it is asked for. The steps of `run` each get a context of their
/// own, and those share the opened project.
class Context {
 public:
  /// The application layer supplies these callbacks. Each throws InputError for a user's mistake.
  struct Application {
    /// Refuses a section of the project file that nothing reads.
    std::function<void(const Setting& file)> check_section_names;
    /// Checks the sections of all methods, once the project is open.
    std::function<void(const Context&)> check_sections;
    std::function<Arguments(const Names& words)> parse;
  };

  Context(Arguments arguments, Application application);
  ~Context();
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// Returns a context with other arguments, which opens its project anew but shares the Slurm run.
  Context with(Arguments arguments) const;
  /// Each step of `run` gets a context that shares opened projects and sees `earlier` results.
  Context for_step(Arguments arguments, std::vector<std::shared_ptr<const Result>> earlier) const;

  /// Parses another command line, as a study must. Throws InputError if the line is invalid.
  Arguments parse(const Names& words) const;

  const Arguments& arguments() const { return arguments_; }
  const CommonOptions& options() const { return options_; }
  /// Returns the given flags that another command needs to reach the same instances and files.
  Names project_flags() const;
  const engine::Device& device() const;
  Store& store() const;
  /// Tells the terminal what is going on.
  static void announce(std::string_view news);

  /// Returns the project file as it is written. Throws InputError if it cannot be read or parsed.
  const Setting& project_file() const;
  bool has_project_file() const;
  /// Returns a section of the project file, empty if missing. The given flags override its keys.
  Setting section(std::string_view name, const Options& options = {}) const;

  /// Loads the project and its data, and prints warnings. Throws InputError if either is invalid.
  void open(Purpose purpose, Route route = Route::fastest);
  /// Opens the project as above, but uses `file` as the project file's content.
  void open(Setting file, Purpose purpose, Route route = Route::fastest);
  /// Lets --pull-request make the open project cheaper. `change` returns sentences on what it did.
  void cheapen(const std::function<Names(Project&)>& change);

  // These accessors need an open project.
  const Project& project() const;
  const Subject& subject() const { return project().subject; }
  Trainer& trainer() const;
  Runner& runner() const;
  /// Returns what --pull-request changed in the project, or nothing without that flag.
  const std::optional<Names>& profile() const;
  /// The model file's model, or else instance 0, which is trained if need be. It can read the
  /// neurons of `layers`.
  std::shared_ptr<const Model> studied_model(std::vector<engine::ProbedLayer> layers = {}) const;

  /// Copies the script in a `program:` section to the engine, and checks the copy on local cores.
  EngineCopy engine_copy(const Setting& section) const;
  /// Returns `file` with the engine's copy in the place of its script, if the two agree.
  Setting with_engine_copy(Setting file) const;

  /// The supervisor of this command's Slurm run, which starts at its first use.
  cluster::Supervisor& supervisor() const;
  /// Makes this process the job that carries on a detached run, if Slurm started it as one.
  void carry_on_slurm_run() const;
  /// Returns null if nothing has needed the supervisor yet.
  cluster::Supervisor* started_supervisor() const;

  /// The result of this type that an earlier step of `run` gave, or null.
  template <class Type>
  const Type* earlier() const {
    for (const std::shared_ptr<const Result>& result : earlier_) {
      if (const auto* found = dynamic_cast<const Type*>(result.get())) return found;
    }
    return nullptr;
  }

  /// Fills in the fields that all results share, and hides the program's secrets.
  template <std::derived_from<ProjectResult> Type>
  std::shared_ptr<const Type> finish(Type result) const {
    // What is shown is read back from the JSON, so a saved result always shows the same.
    return std::make_shared<Type>(read_json<Type>(finished_json(result)));
  }

 private:
  struct Shared;
  struct Opened;

  Json finished_json(ProjectResult& result) const;
  std::shared_ptr<Opened> load(Setting file, Purpose purpose, Route route) const;

  Arguments arguments_;
  CommonOptions options_;
  Stopwatch watch_;
  std::shared_ptr<Shared> shared_;
  std::vector<std::shared_ptr<const Result>> earlier_;
  std::shared_ptr<Opened> opened_;
  mutable std::unique_ptr<Runner> runner_;
};

void print_warnings(const Names& warnings);

/// Throws InputError if writing `target` would replace one of the files that were `read`.
void require_other_file(const Path& target, const std::vector<Path>& read);

}  // namespace deepassay
