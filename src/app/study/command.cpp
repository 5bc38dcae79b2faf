#include <fstream>

#include "app/commands/commands.hpp"
#include "app/study/run_folders.hpp"
#include "app/study/runner.hpp"
#include "core/folder.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "formats/yaml.hpp"
#include "training/runners/slurm/settings.hpp"

namespace deepassay::app {
namespace {

Path study_file(const Arguments& arguments) { return arguments.path("file").value_or(""); }

Path folder_for_size(const Arguments& arguments, const std::string& size) {
  const std::string stem = study_file(arguments).stem();
  return Path("deepassay-out") / as_file_name(size.empty() ? stem : stem + "-" + size);
}

/// Returns an empty string for a study without sizes, and nothing if its file cannot be read.
std::optional<std::string> chosen_size(const Arguments& arguments) {
  if (arguments.value("--size")) return arguments.value("--size");
  try {
    const Setting study = read_yaml(study_file(arguments));
    const Setting* sizes = study.find("sizes");
    return sizes == nullptr || sizes->entries().empty() ? "" : sizes->children[0].name;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void choose_folder(Arguments& arguments) {
  if (!arguments.value("--out"))
    arguments.set("--out", folder_for_size(arguments, chosen_size(arguments).value_or("")));
}

/// If the file cannot be read, any size that has a result may be the one that was meant.
std::vector<Path> folders_of_other_sizes(const Arguments& arguments) {
  std::vector<Path> folders;
  if (arguments.value("--out") || chosen_size(arguments)) return folders;
  for (const Path& result : files_matching("deepassay-out", "*/study.json")) {
    const Json saved = Json::parse(std::ifstream(result), nullptr, false);
    const Json size = saved.is_object() ? saved.value("size", Json()) : Json();
    if (size.is_string() && folder_for_size(arguments, size) == result.parent_path())
      folders.push_back(result.parent_path());
  }
  return folders;
}

void plan_study_outputs(const Arguments& /*arguments*/, OutputPlan& plan) {
  plan.add_kind(paged_kind<study::StudyResult>());
  plan.add("study.csv");
  for (const char* pattern : {"tables/*.tex", "tables/*.md", "figures/*.svg"})
    plan.add_matches(plan.outdated, pattern);
}

void require_room(const study::StudyDesign& design, const Path& out) {
  for (const Setting* section : {&design.tables, &design.comparisons}) {
    for (const Setting& entry : section->entries()) {
      const std::string name = as_file_name(entry.name);
      for (const char* ending : {".tex", ".md"})
        require_replaceable(out / "tables" / (name + ending));
      if (section == &design.tables) require_replaceable(out / "figures" / (name + ".svg"));
    }
  }
  for (const study::StudyPart& part : design.parts) {
    for (const study::StudyRun& run : part.runs) study::RunFolders::require_own_folder(run);
  }
}

Outcome run_study_file(Context& given) {
  Arguments arguments = given.arguments();
  if (arguments.value("--project") || arguments.value("--project-folder"))
    throw InputError("a study's file names its projects; leave out --project, and see --data");
  const Path file = study_file(arguments);
  const Path out = given.options().out_folder;
  allow_edits(file);
  const study::StudyDesign design = study::read_design(given);
  require_folder(out, "--out");
  ignore_reads_in(out / "runs");
  arguments.set("--store", given.options().store_folder);
  arguments.set("--project", file);
  const Context context = given.with(arguments);
  context.store();  // A store of a newer version is refused before any run.
  if (const Setting content = read_yaml(file); content.find("slurm") != nullptr)
    cluster::read_settings(content.at("slurm"));
  const auto plan = std::make_shared<study::StudyPlan>(study::plan_study(design, context));
  if (arguments.has("--dry-run")) return {plan};

  require_room(design, out);
  const auto result = std::make_shared<study::StudyResult>(study::run_study(design, context));
  if (const std::size_t failed = result->failed_runs(); failed > 0) {
    return {result, Exit::unfinished,
            fmt::format("error: {} failed; the same command tries those again",
                        count_of(failed, "run"))};
  }
  if (!result->observations.empty() || result->warnings.empty()) return {result};
  return {result, Exit::unfinished,
          "error: no measure found a value; correct their paths, which repeats no run"};
}

}  // namespace

Command study_command() {
  return {
      .name = "study",
      .help = "Sweep subjects, settings and repeats of any command, and compare the results",
      .options = {flag_option("file", "FILE", "The study").required(),
                  flag_option("--size", "NAME", "One of its sizes [the first]"),
                  flag_option("--data", "DIR", "What $data stands for [.]"),
                  flag_option("--let", "NAME=VALUE", "Overrides one of its variables; repeat it")
                      .takes(Option::Count::repeated),
                  flag_option("--dry-run", "", "Check it and list its runs")},
      .run = run_study_file,
      .results = {paged_kind<study::StudyResult>(), result_kind<study::StudyPlan>()},
      .on_cluster = Command::OnCluster::many_tasks,
      .plan_outputs = plan_study_outputs,
      .complete_arguments = choose_folder,
      .other_folders = folders_of_other_sizes};
}

}  // namespace deepassay::app
