#include "cli/earlier_results.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>

#include "cli/unrecorded_outputs.hpp"
#include "training/runners/slurm/supervisor.hpp"
#include "core/input_files.hpp"
#include "core/output_record.hpp"
#include "core/outputs.hpp"
#include "formats/yaml.hpp"
#include "core/process/process.hpp"

namespace deepassay::cli {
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
struct Note {
  Path path;
  Names awaited;

  static void write(const Invocation& invocation, const OutputPlan& plan) {
    std::string text = fmt::format(
        "'deepassay {}' has not finished: it is still running, or it failed or was stopped.\n"
        "Its earlier results were moved to .deepassay-files/earlier. Of the files below, any that\n"
        "is older than this note is from an earlier command.\n\n",
        fmt::join(invocation.command, " "));
    for (const Path& file : plan.written) {
      if (file.parent_path().filename() != "tables")
        text += fmt::format("{}{}\n", indent, file.lexically_relative(plan.folder).string());
    }
    const Path name = fmt::format("deepassay-{}-unfinished", plan.written.front().stem().string());
    write_output(free_stem(plan.folder / name, {".txt"}).concat(".txt"), text);
  }

  static std::vector<Note> all_in(const Path& folder) {
    std::vector<Note> notes;
    for (const Path& path : files_matching(folder, "deepassay-*-unfinished*.txt")) {
      Note note{path};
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

void protect_inputs(const Invocation& invocation, const Path& out) {
  const Names output_flags{"--output", "--gradient", "--save", "--logfile"};
  for (const auto& [name, values] : invocation.given) {
    for (const std::string& value : values) {
      std::error_code ignored;
      if (std::ranges::count(output_flags, name) == 0 && fs::is_regular_file(value, ignored))
        protect_with_weights(value);
    }
  }
  const CommonFlags flags = invocation.common_flags();
  protect_input(flags.project_file());
  std::error_code ignored;
  if (!is_regular_file(flags.project_file(), ignored)) return;
  try {
    protect_named_files(read_yaml(flags.project_file()), flags.project_folder(), out);
  } catch (const InputError&) {
    return;  // The command says so, if it needs the project.
  }
}

/// Returns the gathered files that it moved.
std::vector<Path> set_aside_all(const OutputPlan& plan) {
  for (const auto* files : {&plan.written, &plan.rewritten, &plan.outdated}) {
    for (const Path& file : *files) set_aside(file);
  }
  std::vector<Path> moved;
  std::ranges::copy_if(plan.gathered, std::back_inserter(moved), set_aside);
  return moved;
}

OutputPlan prepare(const Invocation& invocation, const Path& folder) {
  set_output_folder(folder);
  protect_inputs(invocation, folder);
  OutputPlan plan = plan_outputs(invocation, folder);
  const bool writes_there = plan.saves_result || invocation.command[0] == "report" ||
                            invocation.command[0] == "evaluate" ||
                            invocation.command[0] == "dissertation";
  if (writes_there) adopt_unrecorded_outputs(folder);
  return plan;
}

/// A folder without a record has no earlier results, and may be the user's own.
void leave_note(const Invocation& invocation, const OutputPlan& plan) {
  if (plan.saves_result && OutputRecord(absolute(plan.folder / ".")).exists())
    Note::write(invocation, plan);
}

void require_room(const OutputPlan& plan) {
  if (plan.saves_result) require_folder(plan.folder, "--out");
  for (const Path& file : plan.written) {
    // A baseline that is a gate stays as it is.
    if (file.filename() != "baseline.json" || !is_input(file)) require_replaceable(file);
  }
  for (const Path& file : plan.rewritten) {
    if (was_output(file)) require_replaceable(file);
  }
}

/// Such a command's task may be writing its results just now.
bool joins_a_slurm_run(const CommonFlags& flags) {
  Names words = flags.words;
  std::erase(words, "--detach");
  return flags.uses_slurm() &&
         cluster::Ledger::of(flags.store_folder(), words, fs::current_path()).is_running();
}

}  // namespace

Exit with_fresh_results(const Invocation& invocation, const std::function<Exit()>& command) {
  const std::vector<Path> folders = output_folders(invocation);
  if (folders.size() > 1) set_aside_earlier_results(invocation);
  const OutputPlan plan = prepare(invocation, folders.front());
  const CommonFlags flags = invocation.common_flags();
  const bool carries_on = flags.uses_slurm() && !environment_value(cluster::run_variable).empty();
  const bool joins = !carries_on && joins_a_slurm_run(flags);
  if (!carries_on) leave_note(invocation, plan);
  const std::vector<Path> gathered =
      carries_on || joins ? std::vector<Path>() : set_aside_all(plan);
  try {
    // A job that carries on a run must get far enough to record its failure.
    if (!carries_on) require_room(plan);
    const Exit exit = command();
    for (const Path& file : gathered) put_back(file);
    for (const Note& note : plan.saves_result ? Note::all_in(plan.folder) : std::vector<Note>()) {
      if (!note.still_awaits(note.awaited.front())) remove_output(note.path);
    }
    return exit;
  } catch (const InputError&) {
    if (joins) set_aside_all(plan);
    throw;
  }
}

void set_aside_earlier_results(const Invocation& invocation) {
  if (invocation.command.empty()) return;
  for (const Path& folder : output_folders(invocation)) {
    const OutputPlan plan = prepare(invocation, folder);
    leave_note(invocation, plan);
    set_aside_all(plan);
  }
}

std::optional<fs::file_time_type> last_attempt_at(const Path& result) {
  std::optional<fs::file_time_type> last = time_of(result);
  for (const Note& note : Note::all_in(result.parent_path())) {
    if (note.awaited.front() == result.filename()) last = std::max(last, time_of(note.path));
  }
  return last;
}

void require_finished(const Path& result) {
  for (const Note& note : Note::all_in(result.parent_path())) {
    if (!note.still_awaits(result.filename().string())) continue;
    throw InputError(
        "{}: the last command that was to write it has not finished (see {}); run that command "
        "again, or wait for it",
        result.string(), note.path.filename().string());
  }
}

}  // namespace deepassay::cli
