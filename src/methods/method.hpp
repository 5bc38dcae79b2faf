// A method is one folder under methods/ that returns a `Method`, and one line in app/registry.cpp.
// The command line, `run`, `check`, `report` and the reference follow from it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "methods/availability.hpp"
#include "methods/context.hpp"
#include "methods/output_plan.hpp"
#include "methods/result.hpp"
#include "project/options.hpp"

namespace deepassay {

struct Command {
  /// Under --runner slurm, a command runs whole as one task or spreads its jobs over many tasks. A
  /// command marked `never` has no such flag.
  enum class OnCluster : std::uint8_t { never, one_task, many_tasks };

  std::string name;
  /// The help is empty for an internal command, which users do not call.
  std::string help;
  Options options;
  /// Computes the result. Its caller saves and prints it.
  std::function<Outcome(Context&)> run;
  /// The command can give these kinds of result, of which the first is the usual one.
  std::vector<ResultKind> results;
  OnCluster on_cluster = OnCluster::never;
  /// Trains in many tasks what the command will look for in the store when it runs as one task.
  void (*train_ahead)(Context&) = nullptr;
  /// Lists the files that the command will write, if they are not just its usual result and page.
  std::function<void(const Arguments&, OutputPlan&)> plan_outputs;
  /// Fills in the flags whose defaults follow from others, such as --project for `demo`. It runs
  /// also on a command line with a mistake, and must not throw.
  void (*complete_arguments)(Arguments&) = nullptr;
  /// Lists the command's possible output folders, for when a broken file leaves that open.
  std::vector<Path> (*other_folders)(const Arguments&) = nullptr;
  /// Rewrites a published tool's flags before they are parsed. A bad value throws InputError.
  Names (*translate)(const Names& words) = nullptr;
  /// This text ends the command's --help.
  std::string footer;
  /// If the command has subcommands, one of them is run in its place.
  std::vector<Command> subcommands;

  /// Returns the command's options that have a flag, and the runner's if it takes them.
  Options flags() const;
};

/// A step is a method's part in `run`.
struct Step {
  /// Cheap steps run first, so that a small budget still gives most answers. A step that builds on
  /// another's result has a higher cost than that one.
  int cost = 0;
  /// Among findings of one level, those of a lower rank come first.
  int rank = 0;
  /// `run` takes these flags on the step's behalf.
  Options options;
  /// Returns a sentence on why the step does not apply, or nothing. The project is open, and the
  /// results of the earlier steps are at hand.
  std::string (*obstacle)(const Context&) = nullptr;
  /// Sets flags for this step, given the whole run's budget in seconds.
  void (*prepare)(const Context&, double budget, Arguments&) = nullptr;
  /// The step takes next to no time, and so is done even when the budget is spent.
  bool is_quick = false;
  /// Whether the later steps have left something that improves the step's result. It is then done
  /// once more at the end.
  bool (*is_outdated)(const Context&) = nullptr;
};

struct Method {
  Command command;
  /// The section of the project file that holds the keys among the command's options.
  std::string section;
  /// Checks the section whenever the project is opened, so that a mistake shows at once, whichever
  /// command is given. Throws InputError for an unknown key or an invalid value.
  void (*check_section)(const Setting& section, const Context&) = nullptr;
  std::optional<Step> step;
  /// Tells `check` in a few words what the method can do for the open project, or why it cannot.
  Availabilities (*describe)(const Context&) = nullptr;
  /// The reference lists these keys, which are nested within the method's section.
  std::vector<SectionKeys> nested_keys;
};

}  // namespace deepassay
