#include "app/earlier_results.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>

#include "app/registry.hpp"
#include "app/unrecorded_outputs.hpp"
#include "core/input_files.hpp"
#include "core/output_record.hpp"
#include "core/outputs.hpp"
#include "core/process/process.hpp"
#include "formats/yaml.hpp"
#include "training/runners/slurm/supervisor.hpp"

namespace deepassay::app {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view indent = "    ";

std::optional<fs::file_time_type> time_of(const Path& file) {
  std::error_code missing;
  const fs::file_time_type time = last_write_time(file, missing);
  return missing ? std::nullopt : std::optional(time);
}

/// What a command leaves in the output folder while it has no result. It lists the files that are
/// awaited, with that result first.
struct UnfinishedNote {
  Path path;
  Names awaited;

  static void write(const Arguments& arguments, const OutputPlan& plan) {
    std::string text = fmt::format(
        "'deepassay {}' has not finished: it is still running, or it failed or was stopped.\n"
        "Its earlier results were moved to .deepassay-files/earlier. Of the files below, any that\n"
        "is older than this note is from an earlier command.\n\n",
        fmt::join(arguments.command, " "));
    for (const Path& file : plan.written) {
      if (file.parent_path().filename() != "tables")
        text += fmt::format("{}{}\n", indent, file.lexically_relative(plan.folder).string());
    }
    const Path name = fmt::format("deepassay-{}-unfinished", plan.written.front().stem().string());
    write_output(free_stem(plan.folder / name, {".txt"}).concat(".txt"), text);
  }

  static std::vector<UnfinishedNote> all_in(const Path& folder) {
    std::vector<UnfinishedNote> notes;
    for (const Path& path : files_matching(folder, "deepassay-*-unfinished*.txt")) {
      UnfinishedNote note{path};
      std::ifstream lines(path);
      for (std::string line; std::getline(lines, line);) {
        if (line.starts_with(indent)) note.awaited.emplace_back(trim(line));
      }
      if (!note.awaited.empty()) notes.push_back(std::move(note));
    }
    return notes;
  }

  bool still_awaits(const std::string& name) const {
    return std::ranges::count(awaited, name) > 0 &&
           time_of(path.parent_path() / name) < time_of(path);
  }
};

bool lies_strictly_within(const Path& path, const Path& folder) {
  std::error_code missing;
  const Path inner = canonical(path, missing);
  const Path outer = canonical(folder / ".", missing);
  return !outer.empty() && inner != outer && std::ranges::mismatch(outer, inner).in1 == outer.end();
}

/// A model's weights lie beside its architecture.
void protect_with_weights(const Path& path) {
  protect_input(path);
  if (path.extension() != ".json") return;
  for (const char* ending : {".safetensors", ".pytorch.safetensors", ".h5", ".weights.h5"})
    protect_input(Path(path).replace_extension(ending));
}

/// Any value of the project may be a path, whether or not this command gets to read it.
void protect_named_files(const Setting& setting, const Path& base, const Path& out) {
  for (const Setting& child : setting.children) protect_named_files(child, base, out);
  if (!setting.is_scalar()) return;
  const Path path = base / setting.scalar;
  // A baseline may have been set aside while the project file could not be read.
  if (path.extension() == ".json" || path.extension() == ".csv") put_back(path);
  std::error_code ignored;
  if (is_regular_file(path, ignored) || lies_strictly_within(path, out)) protect_with_weights(path);
}

void protect_inputs(const Arguments& arguments, const Path& out) {
  const Names output_flags{"--output", "--gradient", "--save", "--logfile"};
  for (const auto& [name, values] : arguments.given) {
    for (const std::string& value : values) {
      std::error_code ignored;
      if (std::ranges::count(output_flags, name) == 0 && fs::is_regular_file(value, ignored))
        protect_with_weights(value);
    }
  }
  const CommonOptions options(arguments);
  protect_input(options.project_file);
  std::error_code ignored;
  if (!is_regular_file(options.project_file, ignored)) return;
  try {
    protect_named_files(read_yaml(options.project_file), options.project_folder, out);
  } catch (const InputError&) {
    return;  // The command itself reports the error if it needs the project.
  }
}

/// Sets the plan's earlier outputs aside, and returns the gathered files that were moved.
std::vector<Path> set_aside_all(const OutputPlan& plan) {
  for (const auto* files : {&plan.written, &plan.rewritten, &plan.outdated}) {
    for (const Path& file : *files) set_aside(file);
  }
  std::vector<Path> moved;
  std::ranges::copy_if(plan.gathered, std::back_inserter(moved), set_aside);
  return moved;
}

OutputPlan prepare(const Arguments& arguments, const Path& folder) {
  set_output_folder(folder);
  protect_inputs(arguments, folder);
  OutputPlan plan{.folder = folder};
  const Command& command = *find_command(arguments.command);
  if (arguments.has("--dry-run") || arguments.has("--shard")) return plan;
  if (command.plan_outputs) {
    command.plan_outputs(arguments, plan);
  } else if (!command.results.empty() && command.results[0].kept == ResultKind::Kept::saved) {
    plan.add_kind(command.results[0]);
  }
  if (plan.uses_folder) adopt_unrecorded_outputs(folder);
  return plan;
}

/// A folder without a record has no earlier results, and may be the user's own.
void leave_note(const Arguments& arguments, const OutputPlan& plan) {
  if (plan.saves_result && OutputRecord(absolute(plan.folder / ".")).exists())
    UnfinishedNote::write(arguments, plan);
}

void require_room(const OutputPlan& plan) {
  if (plan.saves_result) require_folder(plan.folder, "--out");
  for (const Path& file : plan.written) {
    // A baseline that a gate reads is left in place.
    if (file.filename() != "baseline.json" || !is_input(file)) require_replaceable(file);
  }
  for (const Path& file : plan.rewritten) {
    if (was_output(file)) require_replaceable(file);
  }
}

/// A command that joins a Slurm run may have a task that is writing its results right now.
bool joins_a_slurm_run(const Arguments& arguments) {
  const CommonOptions options(arguments);
  Names words = arguments.words;
  std::erase(words, "--detach");
  return options.uses_slurm &&
         cluster::Ledger::of(options.store_folder, words, fs::current_path()).is_running();
}

}  // namespace

Exit with_fresh_results(const Arguments& arguments, const std::function<Exit()>& command) {
  const CommonOptions options(arguments);
  const OutputPlan plan = prepare(arguments, options.out_folder);
  const bool carries_on = options.uses_slurm && !environment_value(cluster::run_variable).empty();
  const bool joins = !carries_on && joins_a_slurm_run(arguments);
  if (!carries_on) leave_note(arguments, plan);
  const std::vector<Path> gathered =
      carries_on || joins ? std::vector<Path>() : set_aside_all(plan);
  try {
    // A job that carries on a run must get far enough to record its failure.
    if (!carries_on) require_room(plan);
    const Exit exit = command();
    for (const Path& file : gathered) put_back(file);
    for (const UnfinishedNote& note :
         plan.saves_result ? UnfinishedNote::all_in(plan.folder) : std::vector<UnfinishedNote>()) {
      if (!note.still_awaits(note.awaited.front())) remove_output(note.path);
    }
    return exit;
  } catch (const InputError&) {
    if (joins) set_aside_all(plan);
    throw;
  }
}

void set_aside_earlier_results(const Arguments& arguments, const Path& folder) {
  const OutputPlan plan = prepare(arguments, folder);
  leave_note(arguments, plan);
  set_aside_all(plan);
}

std::optional<fs::file_time_type> last_attempt_at(const Path& result) {
  std::optional<fs::file_time_type> last = time_of(result);
  for (const UnfinishedNote& note : UnfinishedNote::all_in(result.parent_path())) {
    if (note.awaited.front() == result.filename()) last = std::max(last, time_of(note.path));
  }
  return last;
}

void require_finished(const Path& result) {
  for (const UnfinishedNote& note : UnfinishedNote::all_in(result.parent_path())) {
    if (!note.still_awaits(result.filename().string())) continue;
    throw InputError(
        "{}: the last command that was to write it has not finished (see {}); run that command "
        "again, or wait for it",
        result.string(), note.path.filename().string());
  }
}

}  // namespace deepassay::app
