#include "report/study.hpp"

#include "cli/pages.hpp"
#include "cli/placement.hpp"
#include "training/runners/slurm/errands.hpp"
#include "core/folder.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "core/platform.hpp"
#include "formats/bytes.hpp"
#include "formats/yaml.hpp"
#include "project/program/python_worker.hpp"
#include "core/process/tool.hpp"
#include "app/study/analysis.hpp"
#include "app/study/run_folders.hpp"
#include "project/sections/training_section.hpp"

namespace deepassay::cli {
namespace {

using study::Run;
using study::RunFolders;

RunFolders::Options folder_options(const CommonFlags& common) {
  RunFolders::Options options{
      .program = executable_path(),
      .version = fmt::format("{} {}", DEEPASSAY_VERSION, engine::numerics_version),
      .store = absolute(common.store_folder()).lexically_normal(),
      .out = common.out_folder()};
  if (common.device != "cpu") options.flags.push_back("--device=" + common.device);
  if (common.compat) options.flags.push_back("--compat=" + *common.compat);
  if (common.jobs) options.neutral_flags.push_back(fmt::format("--jobs={}", *common.jobs));
  if (common.keep_weights)
    options.neutral_flags.push_back("--keep-weights=" + *common.keep_weights);
  return options;
}

Json analyse(const study::Design& design, std::span<const Json> observations) {
  Json analysis{{"tables", Json::array()}, {"comparisons", Json::array()}};
  for (const Setting& entry : design.tables.entries())
    analysis["tables"].push_back(study::make_table(entry, design.factors, observations));
  for (const Setting& entry : design.comparisons.entries()) {
    if (design.tables.find(entry.name) != nullptr) entry.fail("a table has this name too");
    analysis["comparisons"].push_back(study::compare_groups(entry, design.factors, observations));
  }
  return analysis;
}

/// The rest of a project can be checked only beside its data, which an earlier part may write.
void check_training(const Run& run) {
  if (!run.project_folder) return;
  const Setting project = parse_yaml(run.files.at("deepassay.yaml"), "its project");
  if (const Setting* training = project.find("training")) read_recipe(*training, {});
}

void require_room_for_tables(const study::Design& design) {
  for (const Setting* section : {&design.tables, &design.comparisons}) {
    for (const Setting& entry : section->entries()) {
      const std::string name = as_file_name(entry.name);
      for (const char* ending : {".tex", ".md"})
        require_replaceable(design.out / "tables" / (name + ending));
      if (section == &design.tables) require_replaceable(design.out / "figures" / (name + ".svg"));
    }
  }
}

class Conductor {
 public:
  Conductor(const CommonFlags& common, const study::Design& design, const CommandParser& parse)
      : common_(common), design_(design), parse_(parse), folders_(folder_options(common)) {}

  /// Parsing is slow beside a large sweep, whose runs are much alike.
  void check() const {
    constexpr std::size_t most_checked = 30;
    for (const study::Part& part : design_.parts) {
      for (std::size_t i = 0; i < part.runs.size(); i += 1 + (part.runs.size() / most_checked)) {
        naming_errors("the run " + part.runs[i].name, [&] {
          const std::string name = parse_(folders_.words(part.runs[i])).name;
          if (name == "study") throw InputError("a study cannot run a study");
          check_training(part.runs[i]);
        });
      }
    }
    analyse(design_, {});
  }

  Json plan() const {
    Json runs = Json::array();
    for (const study::Part& part : design_.parts) {
      for (const Run& run : part.runs) runs.push_back(describe(run));
    }
    return result("study_plan", {{"runs", runs}});
  }

  Json conduct() {
    for (const study::Part& part : design_.parts) conduct(part);
    Json body{{"runs_started", started_},
              {"timing", {{"seconds", watch_.seconds()}}},
              {"notes", design_.notes},
              {"factors", design_.factors}};
    body.update(analyse(design_, observations_));
    body.update({{"warnings", warnings(body)}, {"runs", runs_}, {"observations", observations_}});
    return result("study", body);
  }

 private:
  Json result(std::string_view kind, const Json& body) const {
    Json all{{"format_version", result_format_version},
             {"kind", kind},
             {"deepassay_version", DEEPASSAY_VERSION},
             {"title", design_.title},
             {"size", design_.size ? Json(*design_.size) : Json()}};
    all.update(body);
    return all;
  }

  static Json describe(const Run& run) {
    return {{"name", run.name},
            {"labels", run.labels},
            {"command", "deepassay " + shell_words(run.words)},
            {"folder", run.folder.string()}};
  }

  /// A run that this study has given to Slurm is fresh, whatever `setup` made of its environment.
  bool is_done(const Run& run, const std::string& key) const {
    if (RunFolders::outcome(run, key).result.is_null()) return false;
    return (common_.uses_slurm() && was_submitted({key, RunFolders::script(run)})) ||
           RunFolders::is_up_to_date(run, key);
  }

  bool was_submitted(const cluster::Errand& errand) const {
    if (!submitted_)
      submitted_ = cluster::submitted_errands(common_.placement->supervisor(common_));
    return submitted_->contains(cluster::name_of(errand));
  }

  void conduct(const study::Part& part) {
    Names keys;
    std::vector<const Run*> pending;
    std::vector<cluster::Errand> errands;
    std::optional<cluster::QueuedErrands> queued;
    for (const Run& run : part.runs) {
      const std::string& key = keys.emplace_back(folders_.key(run));
      if (is_done(run, key)) continue;
      const cluster::Errand errand{key, RunFolders::script(run)};
      if (common_.uses_slurm() && !queued) queued.emplace(common_.placement->supervisor(common_));
      if (queued && queued->has_other_work_for(errand)) {
        throw InputError(
            "Slurm still has a task for an earlier version of {}; end it with 'deepassay cancel'",
            quote(run.name));
      }
      if (!folders_.prepare(run, key)) continue;
      pending.push_back(&run);
      errands.push_back(errand);
    }
    started_ += pending.size();
    const Names losses =
        common_.uses_slurm() ? run_through_slurm(part.name, pending, errands) : run_here(pending);
    std::map<const Run*, std::string> lost;
    for (std::size_t i = 0; i < losses.size(); ++i) lost[pending[i]] = losses[i];
    for (std::size_t i = 0; i < keys.size(); ++i)
      record(part.runs[i], RunFolders::outcome(part.runs[i], keys[i]), lost[&part.runs[i]]);
  }

  static Names run_here(const std::vector<const Run*>& runs) {
    for (std::size_t i = 0; i < runs.size(); ++i) {
      std::cerr << fmt::format("run {} of {}: {}\n", i + 1, runs.size(), printable(runs[i]->name));
      if (run_tool({"/bin/sh", RunFolders::script(*runs[i])}, "a study needs it").succeeded)
        continue;
      const std::string words = last_line(read_file(runs[i]->folder / "log.txt", max_data_bytes));
      if (words.starts_with("error: ")) std::cerr << "  " << printable(words) << '\n';
    }
    return {};
  }

  Names run_through_slurm(const std::string& part, const std::vector<const Run*>& runs,
                          std::span<const cluster::Errand> errands) const {
    if (runs.empty()) return {};
    cluster::Supervisor& supervisor = common_.placement->supervisor(common_);
    for (const Run* run : runs) {
      if (run->words[0] == "mutate") spread_campaign(*run);
    }
    std::cerr << fmt::format("{}: {} through Slurm\n", printable(part),
                             count_of(runs.size(), "run"));
    return cluster::run_errands(supervisor, part, errands);
  }

  /// One campaign may be days of work, so its instances get tasks of their own.
  void spread_campaign(const Run& run) const {
    ParsedCommand command = parse_(folders_.words(run));
    if (command.mutate.quick || command.mutate.dry_run) return;
    command.common.runner = common_.runner;
    command.common.placement = common_.placement;
    try {
      train_ahead(command.common, command.mutate, false);
    } catch (const InputError&) {
      return;  // The run itself says so, and the others go on.
    } catch (const ExtensionError&) {
      return;
    }
  }

  void record(const Run& run, const study::Outcome& outcome, const std::string& loss) {
    const bool has_result = !outcome.result.is_null();
    Json& described = runs_.emplace_back(describe(run));
    described["status"] = has_result ? "done" : "failed";
    described["reason"] = has_result ? Json() : Json(loss.empty() ? outcome.failure : loss);
    if (!has_result) return;
    for (const study::Measure& measure : run.measures) {
      std::vector<Json> found = measure.observe(outcome.result, run.labels);
      counts_[measure.place] += found.size();
      std::ranges::move(found, std::back_inserter(observations_));
    }
  }

  Names warnings(const Json& analysis) const {
    Names found;
    for (const auto& [place, count] : counts_) {
      if (count == 0)
        found.push_back(place + ": no result has a value there; see a run's result.json");
    }
    for (const char* section : {"tables", "comparisons"}) {
      for (const Json& entry : analysis.at(section)) {
        const std::string place =
            fmt::format("{}.{}", section, entry.at("name").get<std::string>());
        for (const std::string& level : entry.at("unmatched").get<Names>())
          found.push_back(fmt::format("{}: no observation has {}", place, quote(level)));
        if (entry.contains("tests") && entry.at("tests").empty())
          found.push_back(place + ": there are no two groups to compare");
      }
    }
    return found;
  }

  const CommonFlags& common_;
  const study::Design& design_;
  const CommandParser& parse_;
  RunFolders folders_;
  mutable std::optional<std::set<std::string>> submitted_;
  Stopwatch watch_;
  std::size_t started_ = 0;
  Json runs_ = Json::array();
  std::vector<Json> observations_;
  /// Of values, by the place of their measure.
  std::map<std::string, std::size_t> counts_;
};

}  // namespace

Exit run_study(CommonFlags common, const StudyFlags& flags, const CommandParser& parse) {
  if (common.project || common.base)
    throw InputError("a study's file names its projects; leave out --project, and see --data");
  allow_edits(flags.file);
  const study::Design design = study::read_design(
      {flags.file, flags.size, flags.data, common.out, flags.variables, common.seed});
  common.store = common.store_folder();
  common.out = design.out;
  common.project = flags.file;  // For its section `slurm:`.
  require_folder(design.out, "--out");
  ignore_reads_in(design.out / "runs");
  const Store checked(common.store_folder());
  if (const Setting file = read_yaml(flags.file); file.find("slurm") != nullptr)
    cluster::read_settings(file.at("slurm"));
  Conductor conductor(common, design, parse);
  conductor.check();
  if (flags.dry_run) {
    const Json plan = conductor.plan();
    print_result(common, plan, report::study_plan_text(plan));
    return Exit::done;
  }
  require_room_for_tables(design);
  for (const study::Part& part : design.parts) {
    for (const Run& run : part.runs) RunFolders::require_own_folder(run);
  }
  const Json result = conductor.conduct();
  publish(common, result);
  if (const std::size_t failed = report::failed_runs(result); failed > 0) {
    std::cerr << fmt::format("error: {} failed; the same command tries those again\n",
                             count_of(failed, "run"));
    return Exit::unfinished;
  }
  if (!result.at("observations").empty() || result.at("warnings").empty()) return Exit::done;
  std::cerr << "error: no measure found a value; correct their paths, which repeats no run\n";
  return Exit::unfinished;
}

}  // namespace deepassay::cli
