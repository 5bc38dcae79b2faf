#include "app/study/runner.hpp"

#include "app/registry.hpp"
#include "app/study/analysis.hpp"
#include "app/study/run_folders.hpp"
#include "core/platform.hpp"
#include "core/process/tool.hpp"
#include "formats/bytes.hpp"
#include "formats/yaml.hpp"
#include "project/program/python_worker.hpp"
#include "project/sections/training_section.hpp"
#include "training/runners/slurm/shell_tasks.hpp"

namespace deepassay::study {
namespace {

RunFolders run_folders(const Context& context) {
  const CommonOptions& options = context.options();
  RunFolders::Setup setup{
      .program = executable_path(),
      .version = fmt::format("{} {}", DEEPASSAY_VERSION, engine::numerics_version),
      .store = absolute(options.store_folder).lexically_normal(),
      .out = options.out_folder};
  const auto pass_on = [&](const std::string& flag, Names& flags) {
    if (const auto value = context.arguments().value(flag)) flags.push_back(flag + "=" + *value);
  };
  if (options.device != "cpu") pass_on("--device", setup.flags);
  pass_on("--compat", setup.flags);
  pass_on("--jobs", setup.neutral_flags);
  pass_on("--keep-weights", setup.neutral_flags);
  return RunFolders(setup);
}

ListedRun listed(const StudyRun& run) {
  return {run.name, run.labels, "deepassay " + shell_words(run.words), run.folder};
}

void check_run(const StudyRun& run, const Arguments& arguments) {
  if (arguments.command == Names{"study"}) throw InputError("a study cannot run a study");
  if (!run.project_folder) return;
  // The rest of a project can be checked only beside its data, which an earlier part may write.
  const Setting project = parse_yaml(run.files.at("deepassay.yaml"), "its project");
  if (const Setting* training = project.find("training")) read_recipe(*training, {});
}

void analyse(const StudyDesign& design, StudyResult& result) {
  const auto warn_of_unmatched = [&](const std::string& place, const Names& levels) {
    for (const std::string& level : levels)
      result.warnings.push_back(fmt::format("{}: no observation has {}", place, quote(level)));
  };
  for (const Setting& entry : design.tables.entries()) {
    result.tables.push_back(make_table(entry, design.factors, result.observations));
    warn_of_unmatched("tables." + entry.name, result.tables.back().unmatched);
  }
  for (const Setting& entry : design.comparisons.entries()) {
    if (design.tables.find(entry.name) != nullptr) entry.fail("a table has this name too");
    result.comparisons.push_back(compare_groups(entry, design.factors, result.observations));
    const std::string place = "comparisons." + entry.name;
    warn_of_unmatched(place, result.comparisons.back().unmatched);
    if (result.comparisons.back().tests.empty())
      result.warnings.push_back(place + ": there are no two groups to compare");
  }
}

void run_here(const std::vector<const StudyRun*>& runs) {
  for (std::size_t i = 0; i < runs.size(); ++i) {
    Context::announce(
        fmt::format("run {} of {}: {}", i + 1, runs.size(), printable(runs[i]->name)));
    if (run_tool({"/bin/sh", RunFolders::script(*runs[i])}, "a study needs it").succeeded) continue;
    const std::string words = last_line(read_file(runs[i]->folder / "log.txt", max_data_bytes));
    if (words.starts_with("error: ")) Context::announce("  " + printable(words));
  }
}

class StudyRunner {
 public:
  StudyRunner(const Context& context, StudyResult& result)
      : context_(context), result_(result), folders_(run_folders(context)) {}

  void run(const StudyPart& part) {
    Names keys;
    std::vector<const StudyRun*> pending;
    std::vector<cluster::ShellTask> tasks;
    std::optional<cluster::QueuedShellTasks> queued;
    for (const StudyRun& run : part.runs) {
      const cluster::ShellTask task{keys.emplace_back(folders_.key(run)), RunFolders::script(run)};
      if (is_done(run, task)) continue;
      if (uses_slurm() && !queued) queued.emplace(context_.supervisor());
      if (queued && queued->has_other_work_for(task)) {
        throw InputError(
            "Slurm still has a task for an earlier version of {}; end it with 'deepassay cancel'",
            quote(run.name));
      }
      if (!folders_.prepare(run, task.key)) continue;
      pending.push_back(&run);
      tasks.push_back(task);
    }
    result_.runs_started += pending.size();
    std::map<const StudyRun*, std::string> losses;
    if (uses_slurm() && !pending.empty()) {
      for (const StudyRun* run : pending) train_ahead(*run);
      Context::announce(
          fmt::format("{}: {} through Slurm", printable(part.name), count_of(tasks.size(), "run")));
      const Names reasons = cluster::run_shell_tasks(context_.supervisor(), part.name, tasks);
      for (std::size_t i = 0; i < reasons.size(); ++i) losses[pending[i]] = reasons[i];
    } else {
      run_here(pending);
    }
    for (std::size_t i = 0; i < keys.size(); ++i)
      record(part.runs[i], RunFolders::outcome(part.runs[i], keys[i]), losses[&part.runs[i]]);
  }

  void warn_of_empty_measures() const {
    for (const auto& [place, count] : counts_) {
      if (count == 0)
        result_.warnings.push_back(place +
                                   ": no result has a value there; see a run's result.json");
    }
  }

 private:
  bool uses_slurm() const { return context_.options().uses_slurm; }

  /// A run that this study submitted to Slurm is up to date, even if `setup` changed its
  /// environment.
  bool is_done(const StudyRun& run, const cluster::ShellTask& task) {
    if (RunFolders::outcome(run, task.key).result.is_null()) return false;
    if (uses_slurm() && !submitted_)
      submitted_ = cluster::submitted_shell_tasks(context_.supervisor());
    return (submitted_ && submitted_->contains(cluster::name_of(task))) ||
           RunFolders::is_up_to_date(run, task.key);
  }

  /// One campaign may be days of work, so its instances get tasks of their own.
  void train_ahead(const StudyRun& run) const {
    Arguments arguments = context_.parse(folders_.words(run));
    const Command* command = app::find_command(arguments.command);
    if (command == nullptr || command->train_ahead == nullptr ||
        command->on_cluster != Command::OnCluster::many_tasks)
      return;
    arguments.set("--runner", "slurm");
    try {
      Context own = context_.with(std::move(arguments));
      command->train_ahead(own);
    } catch (const InputError&) {
      return;  // The run itself reports this, and the others go on.
    } catch (const ExtensionError&) {
      return;
    }
  }

  /// `loss` says why Slurm gave the run up, if it did.
  void record(const StudyRun& run, const RunEnding& ending, const std::string& loss) {
    if (ending.result.is_null()) {
      result_.runs.push_back(
          {listed(run), EndedRun::Status::failed, loss.empty() ? ending.failure : loss});
      return;
    }
    result_.runs.push_back({listed(run)});
    for (const StudyMeasure& measure : run.measures) {
      std::vector<StudyObservation> found = measure.observe(ending.result, run.labels);
      counts_[measure.place] += found.size();
      std::ranges::move(found, std::back_inserter(result_.observations));
    }
  }

  const Context& context_;
  StudyResult& result_;
  RunFolders folders_;
  std::optional<std::set<std::string>> submitted_;
  /// How many values each measure found, by its place in the study file.
  std::map<std::string, std::size_t> counts_;
};

}  // namespace

StudyPlan plan_study(const StudyDesign& design, const Context& context) {
  // Parsing is slow beside a large sweep, whose runs are much alike, so only a sample is checked.
  constexpr std::size_t most_checked = 30;
  const RunFolders folders = run_folders(context);
  StudyPlan plan;
  plan.title = design.title;
  plan.size = design.size;
  for (const StudyPart& part : design.parts) {
    std::ranges::transform(part.runs, std::back_inserter(plan.runs), listed);
    for (std::size_t i = 0; i < part.runs.size(); i += 1 + (part.runs.size() / most_checked)) {
      const StudyRun& run = part.runs[i];
      naming_errors("the run " + run.name,
                    [&] { check_run(run, context.parse(folders.words(run))); });
    }
  }
  StudyResult without_observations;
  analyse(design, without_observations);
  return plan;
}

StudyResult run_study(const StudyDesign& design, const Context& context) {
  const Stopwatch watch;
  StudyResult result;
  result.title = design.title;
  result.size = design.size;
  result.notes = design.notes;
  result.factors = design.factors;
  StudyRunner runner(context, result);
  for (const StudyPart& part : design.parts) runner.run(part);
  runner.warn_of_empty_measures();
  result.timing.seconds = watch.seconds();
  analyse(design, result);
  return result;
}

}  // namespace deepassay::study
