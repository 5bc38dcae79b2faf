#include "cli/output_plan.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>
#include <utility>

#include "training/runners/slurm/ledger.hpp"
#include "core/folder.hpp"
#include "formats/yaml.hpp"
#include "report/result_kinds.hpp"

namespace deepassay::cli {
namespace {

/// The kind of result of each command that has a page of its own name.
constexpr std::array<std::pair<std::string_view, std::string_view>, 8> paged_commands{
    {{"localize", "localization"},
     {"map", "map"},
     {"metamorphic", "metamorphic"},
     {"generate", "generation"},
     {"repair", "repair"},
     {"strengthen", "strengthening"},
     {"reduce", "reduction"},
     {"study", "study"}}};

class Planner {
 public:
  Planner(const Invocation& invocation, const Path& folder)
      : invocation_(invocation), plan_{.folder = folder} {}

  OutputPlan plan() && {
    const Names& command = invocation_.command;
    if (command.empty() || invocation_.has("--dry-run") || invocation_.has("--shard"))
      return std::move(plan_);
    const std::string& name = command.front();
    if (name == "run" || (name == "demo" && invocation_.has("--all"))) {
      plan_run();
    } else if (name == "mutate" || name == "demo") {
      plan_campaign();
    } else if (name == "train") {
      add_result("training");
    } else if (name == "dissertation" && command.size() > 1) {
      if (command.back() != "score") plan_campaign();
      add_matches(plan_.gathered, "results/analysis/*/*/mutation_scores_*.csv");
    } else if (name == "stats" && command.size() > 1) {
      add_result("stats-" + command.back());
      plan_.gathered = files_of_stats(plan_.written.front());
    } else if (name == "evaluate" || name == "predict") {
      plan_named_files(name);
    } else {
      plan_page(name);
    }
    return std::move(plan_);
  }

 private:
  void add(std::string_view name) { plan_.written.push_back(plan_.folder / name); }

  void add_matches(std::vector<Path>& list, const std::string& pattern) const {
    std::ranges::move(files_matching(plan_.folder, pattern), std::back_inserter(list));
  }

  void add_result(std::string_view kind) {
    plan_.saves_result = true;
    add(fmt::format("{}.json", kind));
    add_matches(plan_.outdated, fmt::format("tables/{}.*.csv", kind));
  }

  /// As `run` writes it, with its tables.
  void add_step(std::string_view kind) {
    add_result(kind);
    add(fmt::format("tables/{}.summary.csv", kind));
    add_matches(plan_.rewritten, fmt::format("tables/{}.*.csv", kind));
    add_matches(plan_.outdated, fmt::format("{}.html", kind));
  }

  bool has_step(std::string_view step) const {
    const Names only = invocation_.values("--only");
    return (only.empty() || std::ranges::count(only, step) > 0) &&
           std::ranges::count(invocation_.values("--skip"), step) == 0 &&
           (step == "mutate" || !invocation_.has("--pull-request"));
  }

  void plan_run() {
    add_step("run");
    for (const char* name : {"report.html", "junit.xml", "summary.md", "tables/run.gates.csv",
                             "tables/run.steps.csv", "tables/run.findings.csv"})
      add(name);
    for (const report::ResultKind& kind : report::result_kinds())
      add_matches(plan_.outdated, fmt::format("tables/{}.*.csv", kind.name));
    for (const auto& [step, kind] : paged_commands) {
      if (step != "reduce" && step != "study" && has_step(step)) add_step(kind);
    }
    if (!has_step("mutate")) return;
    add_step("mutation");
    add("baseline.json");
  }

  void plan_campaign() {
    add_result("mutation");
    add("report.html");
    if (!invocation_.has("--metric-files")) return;
    add("metrics/results_model_original.csv");
    add_matches(plan_.rewritten, "metrics/results_model_*.csv");
  }

  void plan_named_files(const std::string& command) {
    Names files = invocation_.values("--gradient");
    files.push_back(invocation_.value("--output").value_or(plan_.folder / "metrics.csv"));
    // A slip of the pen may name a file of ours that is no such result, such as a model.
    for (const std::string& file : files) {
      if (start_of(file).starts_with(command == "predict" ? npy_start : evaluation_header))
        plan_.outdated.emplace_back(file);
    }
  }

  void plan_page(const std::string& command) {
    const auto* found = std::ranges::find(paged_commands, command,
                                          &std::pair<std::string_view, std::string_view>::first);
    if (found == paged_commands.end()) return;
    const bool is_experiment = invocation_.has("--experiment");
    const std::string_view kind = is_experiment ? "localization_experiment" : found->second;
    add_result(kind);
    add(fmt::format("{}.html", kind));
    if (is_experiment || command == "study") add(fmt::format("{}.csv", kind));
    if (command == "metamorphic" && invocation_.has("--full")) add("metamorphic_curves.csv");
    if (command != "study") return;
    for (const char* pattern : {"tables/*.tex", "tables/*.md", "figures/*.svg"})
      add_matches(plan_.outdated, pattern);
  }

  const Invocation& invocation_;
  OutputPlan plan_;
};

std::vector<Path> study_folders(const Invocation& invocation) {
  const Path file = invocation.value("file").value_or("");
  const auto folder_for = [&](const std::optional<std::string>& size) {
    return Path("deepassay-out") / as_file_name(file.stem().string() + (size ? "-" + *size : ""));
  };
  if (const auto size = invocation.value("--size")) return {folder_for(size)};
  try {
    const Setting study = read_yaml(file);
    const Setting* sizes = study.find("sizes");
    if (sizes == nullptr || sizes->entries().empty()) return {folder_for(std::nullopt)};
    return {folder_for(sizes->children[0].name)};
  } catch (const InputError&) {
    // Any of its sizes may be the first.
    std::vector<Path> folders{folder_for(std::nullopt)};
    for (const Path& result : files_matching("deepassay-out", "*/study.json")) {
      const Json saved = cluster::read_record(result);
      if (saved.contains("size") && saved.at("size").is_string() &&
          folder_for(saved.at("size").get<std::string>()) == result.parent_path())
        folders.push_back(result.parent_path());
    }
    return folders;
  }
}

}  // namespace

Names Invocation::values(const std::string& name) const {
  const auto found = given.find(name);
  return found == given.end() ? Names() : found->second;
}

std::optional<std::string> Invocation::value(const std::string& name) const {
  const Names all = values(name);
  return all.empty() ? std::nullopt : std::optional(all.back());
}

CommonFlags Invocation::common_flags() const {
  CommonFlags flags{.project = value("--project"),
                    .base = value("--project-folder"),
                    .out = value("--out"),
                    .store = value("--store"),
                    .runner = value("--runner").value_or("local"),
                    .words = words};
  // These two write a project of their own into a folder.
  if (!flags.project && command == Names{"demo"})
    flags.project = Path(value("folder").value_or("deepassay-demo")) / "deepassay.yaml";
  if (!flags.project && command == Names{"dissertation", "run"})
    flags.project = Path(value("--data").value_or("")) / "deepassay.yaml";
  return flags;
}

std::vector<Path> output_folders(const Invocation& invocation) {
  const CommonFlags flags = invocation.common_flags();
  if (flags.out) return {*flags.out};
  if (invocation.command == Names{"study"}) return study_folders(invocation);
  if (const auto result = invocation.value("result"); result && invocation.command[0] == "report")
    return {Path(*result).parent_path()};
  return {flags.out_folder()};
}

OutputPlan plan_outputs(const Invocation& invocation, const Path& folder) {
  return Planner(invocation, folder).plan();
}

std::vector<Path> files_matching(const Path& folder, const Path& pattern) {
  std::vector<Path> found{folder.empty() ? "." : folder};
  for (const Path& part : pattern) {
    std::vector<Path> below;
    for (const Path& parent : found) {
      std::error_code unreadable;
      for (const auto& entry : std::filesystem::directory_iterator(parent, unreadable)) {
        if (fnmatch(part.c_str(), entry.path().filename().c_str(), FNM_PERIOD) == 0)
          below.push_back(entry.path());
      }
    }
    found = std::move(below);
  }
  return found;
}

std::string start_of(const Path& file) {
  std::error_code ignored;
  if (!is_regular_file(file, ignored)) return {};
  std::string start(1000, '\0');
  std::ifstream stream(file, std::ios::binary);
  stream.read(start.data(), std::ssize(start));
  start.resize(static_cast<std::size_t>(stream.gcount()));
  return start;
}

std::vector<Path> files_of_stats(const Path& result) {
  const Json saved = cluster::read_record(result);
  std::vector<Path> files;
  for (const Json& name : saved.contains("files") ? saved.at("files") : Json::array()) {
    const Path below = name.is_string() ? Path(name.get<std::string>()).lexically_normal() : "..";
    if (!below.empty() && below.is_relative() && *below.begin() != "..")
      files.push_back(result.parent_path() / below);
  }
  return files;
}

}  // namespace deepassay::cli
