#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/conventions.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "app/fetching/fetch.hpp"
#include "importers/model_file.hpp"
#include "methods/probabilistic/comparisons.hpp"
#include "project/init/from_script.hpp"
#include "app/commands/evaluation.hpp"
#include "project/overrides.hpp"
#include "project/init/starter.hpp"

namespace deepassay::cli {

enum class Exit : std::uint8_t {
  done = 0,
  gate_failed = 1,
  bad_input = 2,
  unfinished = 3,
  interrupted = 130
};

class Placement;

/// The flags that every command takes.
struct CommonFlags {
  std::optional<Path> project;
  std::optional<Path> base;
  std::optional<Path> out;
  std::optional<Path> store;
  std::optional<int> jobs;
  std::optional<std::int64_t> seed;
  std::string device = "cpu";
  std::optional<std::string> compat;
  std::optional<std::string> keep_weights;
  bool json = false;
  /// Of the commands that train or search.
  std::string runner = "local";
  bool detach = false;
  std::shared_ptr<Placement> placement;
  /// Of `run` alone.
  bool pull_request = false;
  /// The whole command line, without the program.
  Names words;
  /// If set, it gets the result, which is then not shown.
  std::function<void(const Json&)> collect;

  Path project_file() const { return project.value_or("deepassay.yaml"); }
  /// Where the paths in that file start.
  Path project_folder() const { return base.value_or(project_file().parent_path()); }
  Path out_folder() const { return out.value_or(project_file().parent_path() / "deepassay-out"); }
  Path store_folder() const;
  ProgramHost program_host() const;
  int workers() const;
  /// Not so within the task that does the command's work.
  bool uses_slurm() const;
  /// Throws InputError.
  Conventions conventions() const;
};

struct MutateFlags {
  bool dry_run = false;
  Names operators;
  std::optional<std::int64_t> instances;
  std::optional<std::string> grid;
  std::optional<std::string> search;
  std::optional<std::string> test;
  std::optional<std::string> fail_under;
  bool allow_weak_original = false;
  bool quick = false;
  bool early_stop = false;
  bool posterior = false;
  std::optional<std::size_t> pool;
  std::vector<double> bands;
  std::optional<std::string> shard;
  bool metric_files = false;
};

struct StudyFlags {
  Path file;
  std::optional<std::string> size;
  Path data = ".";
  Names variables;
  bool dry_run = false;
};

/// A command line that is understood, and not yet run.
struct ParsedCommand {
  std::string name;
  CommonFlags common;
  MutateFlags mutate;
};

/// Throws InputError.
using CommandParser = std::function<ParsedCommand(const Names&)>;

struct PruneFlags {
  bool unused = false;
  std::optional<std::string> older_than;
  bool weights = false;
  bool dry_run = false;
};

struct LocalizeFlags {
  /// For the section `localization:`.
  FlagValues settings;
  bool experiment = false;
  std::vector<Path> models;
  std::optional<std::string> dataset;
  std::optional<Path> data;
  bool csv = false;
  bool save_synthesized = false;
  std::optional<Path> logfile;

  /// Whether the files of DeepFaultGr's tool are wanted.
  bool exports() const { return csv || save_synthesized || dataset; }
};

struct MetamorphicFlags {
  /// For the section `metamorphic:`.
  FlagValues settings;
  bool full = false;
  bool dry_run = false;
  std::optional<Path> curves;
};

struct RunFlags {
  std::string budget = "1h";
  Names only;
  Names skipped;
  bool ignores_baseline = false;
};

struct OptionHelp {
  std::string usage;
  std::string help;
  bool is_common = false;
};

/// What can follow a command, such as "deepassay stats".
struct CommandWords {
  std::string path;
  Names subcommands;
  Names flags;
  std::string help;
  std::vector<OptionHelp> options;
};

struct StatsFlags {
  probabilistic::FileRequest files;
  std::string test = "glm";
  bool lower_is_better = false;
  bool two_sided = false;
  std::size_t instances = 20;
  std::size_t tests = 100;
  std::size_t bags = 100;
  std::optional<std::size_t> repeats;
  std::size_t subpools = 30;
  std::vector<std::size_t> sizes;
  std::vector<double> bands;
};

struct DissertationFlags {
  std::optional<Path> config;
  /// Where the example project and its data lie.
  Path data;
  Path results = "results";
  std::optional<std::string> subject;
  std::optional<std::string> criterion;
  std::optional<std::string> mode;
  std::string test = "glm";
};

struct InitFlags {
  StarterRequest data;
  ScriptRequest script;
  bool force = false;
};

/// The flags of commands that take a model file.
struct ModelFlags {
  Path path;
  std::optional<Path> weights;
  std::optional<std::string> output;
  /// Of one sample of the first input, where the file leaves it open.
  Shape input_shape;

  ModelRequest request() const {
    return {path, weights, output, [shape = input_shape](const DeclaredInput& input) {
              return input.index == 0 && !shape.empty() ? std::optional(shape) : std::nullopt;
            }};
  }
};

struct PredictFlags {
  std::vector<Path> inputs;
  Path output;
  std::vector<Path> gradients;
  std::optional<std::size_t> element;
};

Exit run_demo(CommonFlags common, const MutateFlags& flags, const Path& folder, bool runs_all);
Exit run_all(CommonFlags common, const MutateFlags& campaign, const RunFlags& flags);
Exit run_compare(const CommonFlags& common, const Path& baseline,
                 const std::optional<Path>& current);
Exit run_init(const CommonFlags& common, const ModelFlags& model, InitFlags flags);
Exit run_check(const CommonFlags& common, const ModelFlags& flags);
Exit run_predict(const CommonFlags& common, const ModelFlags& model, const PredictFlags& flags);
Exit run_convert(const CommonFlags& common, const ModelFlags& flags, const Path& target);
Exit run_train(const CommonFlags& common, std::size_t instances, const std::optional<Path>& save);
Exit run_mutate(const CommonFlags& common, const MutateFlags& flags);
Exit run_localize(const CommonFlags& common, const LocalizeFlags& flags);
Exit run_metamorphic(const CommonFlags& common, const MetamorphicFlags& flags);
/// `settings` are for the section `generation:`.
Exit run_map(const CommonFlags& common, const FlagValues& settings, bool explore);
Exit run_generate(const CommonFlags& common, const FlagValues& settings);
/// `flags` are for the section `strengthen:`, and in the last for `repair:`.
Exit run_strengthen(const CommonFlags& common, const MutateFlags& campaign, FlagValues flags);
Exit run_reduce(const CommonFlags& common, const MutateFlags& campaign, const FlagValues& flags);
Exit run_repair(const CommonFlags& common, FlagValues flags);
Exit run_stats(const CommonFlags& common, const std::string& name, const StatsFlags& flags);
Exit run_evaluate(const CommonFlags& common, EvaluationRequest request,
                  const std::optional<Path>& output);
Exit run_dissertation_config(CommonFlags common, MutateFlags mutate,
                             const DissertationFlags& flags);
Exit run_dissertation_export(CommonFlags common, const MutateFlags& mutate,
                             const DissertationFlags& flags);
Exit run_dissertation_score(CommonFlags common, const DissertationFlags& flags);
Exit run_report(const CommonFlags& common, const std::optional<Path>& result_file,
                bool wants_tables);
Exit run_study(CommonFlags common, const StudyFlags& flags, const CommandParser& parse);
Exit run_status(const CommonFlags& common);
/// All runs if none is named.
Exit run_cancel(const CommonFlags& common, const Names& ids);
Exit run_task(const Path& folder);
Exit run_store_list(const CommonFlags& common);
Exit run_store_verify(const CommonFlags& common);
Exit run_store_prune(const CommonFlags& common, const PruneFlags& flags);
Exit run_store_merge(const CommonFlags& common, const std::vector<Path>& sources);
Exit run_fetch(const CommonFlags& common, const fetching::Request& request);
Exit run_manual(const std::vector<CommandWords>& commands);
Exit run_completion(const std::string& shell, const std::vector<CommandWords>& commands);
Exit run_reference(const CommonFlags& common);

}  // namespace deepassay::cli
