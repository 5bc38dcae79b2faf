#include "app/run/command.hpp"

#include <algorithm>
#include <cmath>

#include "app/gates/gates.hpp"
#include "app/publish.hpp"
#include "app/registry.hpp"
#include "app/run/result.hpp"
#include "app/run/saved_baseline.hpp"
#include "app/run/steps.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "core/platform.hpp"
#include "core/process/tool.hpp"
#include "formats/bytes.hpp"
#include "methods/generation/method.hpp"
#include "methods/generation/result.hpp"
#include "methods/metamorphic/method.hpp"
#include "methods/mutation/method.hpp"
#include "methods/mutation/pull_request/profile.hpp"
#include "methods/subject_summary.hpp"
#include "project/choices.hpp"
#include "project/program/extension.hpp"
#include "report/secrets.hpp"

namespace deepassay::app {
namespace {

Options run_options() {
  Options options{flag_option("--budget", "TIME", "For all steps, such as 10m or 8h [1h]"),
                  flag_option("--only", "STEP,...", "Of " + join_words(step_names()))
                      .takes(Option::Count::commas),
                  flag_option("--skip", "STEP,...", "Not these").takes(Option::Count::commas),
                  flag_option("--pull-request", "",
                              "Only a cheap campaign: fixed mutants, on a sample of the data"),
                  flag_option("--no-baseline", "",
                              "Leave out that gate, as to make a first or a new baseline")};
  for (const Method* method : steps_by(&Step::cost)) {
    const Step step = method->step.value_or(Step());
    for (const Option& option : step.options) {
      if (std::ranges::count(options, option.flag, &Option::flag) == 0) options.push_back(option);
    }
  }
  return options;
}

/// Checks the flags that need no project, and returns the budget in seconds.
double checked_budget(const Arguments& arguments) {
  const double budget = read_seconds({Setting::Kind::scalar,
                                      "budget",
                                      arguments.value("--budget").value_or("1h"),
                                      {},
                                      "--budget"});
  const Names known = step_names();
  for (const char* flag : {"--only", "--skip"}) {
    for (const std::string& name : arguments.values(flag)) {
      if (std::ranges::count(known, name) == 0)
        throw InputError("{}", unknown_name("step", name, known));
    }
  }
  return budget;
}

bool wants_campaign(const Arguments& arguments) {
  return why_left_out(gating::campaign_step, arguments).empty();
}

void train_campaign_ahead(Context& context) {
  checked_budget(context.arguments());
  if (wants_campaign(context.arguments()) && !context.arguments().has("--pull-request"))
    mutation::train_ahead(context);
}

gating::GateSettings gate_settings(const Context& context) {
  const Metric& metric = context.subject().metric;
  gating::GateSettings settings = gating::read_gates(context.project().section("gates"),
                                                     context.options().project_folder, metric);
  if (!context.arguments().has("--pull-request")) return settings;
  settings.metamorphic = false;
  // The open project has the pull request's bounds in the place of the file's own. Both must hold.
  const Setting* own = context.project_file().find("gates");
  if (own != nullptr)
    settings.tighten(gating::read_gates(*own, {}, metric), metric.type().lower_is_better);
  return settings;
}

/// Faults that the hook saw in a script's first run count even if both steps are left out.
void add_seen_faults(const Context& context, RunResult& run) {
  if (run.is_done(gating::checks_step) || run.is_done("diagnose") ||
      gating::read_gates(context.project().section("gates"), {}).metamorphic == false)
    return;
  for (const auto& [check, sentence] : metamorphic::faults_seen_in_script(context))
    run.gates.push_back(gating::Gate::of(check, false, sentence));
}

Provenance provenance_of(const Context& context) {
  const Subject& subject = context.subject();
  const TrainerDescription trainer = describe_trainer(subject);
  Keyed<std::string> digests;
  for (const NamedSet& set : subject.sets)
    digests.emplace_back("set " + set.name, set.data->digest());
  if (!subject.file_digest.empty()) digests.emplace_back("weights", subject.file_digest);
  if (trainer.digest) digests.emplace_back("program", *trainer.digest);
  for (const auto& own : subject.extensions)
    digests.emplace_back(own->kind + " " + own->name, own->digest);
  return {.command = "deepassay " + shell_words(context.arguments().words),
          .numerics_version = engine::numerics_version,
          .device = context.options().device,
          .cpu = cpu_type(),
          .framework = trainer.framework,
          .digests = digests,
          .project_text = report::shown_project_text(
              decode_text(read_file(context.options().project_file, max_data_bytes)))};
}

/// Returns the run's own command line, with twice the budget if that was what it lacked.
std::string command_again(const Context& context, const RunResult& run) {
  using gating::StepRecord;
  if (std::ranges::none_of(run.steps, &StepRecord::is_unfinished))
    return std::string(trim("deepassay run " + shell_words(context.project_flags())));
  Names words = context.arguments().words;
  if (std::ranges::count(run.steps, gating::StepStatus::out_of_time, &StepRecord::status) > 0) {
    if (const auto flag = std::ranges::find(words, "--budget"); flag != words.end())
      words.erase(flag, flag + 2);
    std::erase_if(words, [](const std::string& word) { return word.starts_with("--budget="); });
    words.insert(words.end(), {"--budget", fmt::format("{:.0f}m", std::ceil(run.budget / 30))});
  }
  return "deepassay " + shell_words(words);
}

/// A command that is copied from a finding must reach the same project, store and output folder.
void complete_commands(const Context& context, RunResult& run) {
  const Names flags = context.project_flags();
  const auto* map = run.result<generation::MapResult>();
  for (report::Finding& finding : run.findings) {
    if (finding.command == "deepassay strengthen" && map != nullptr && !map->can_generate)
      *finding.command += " --pool FILE";
    // The map's findings are complete, since its own page shows them too.
    if (finding.command && finding.command->starts_with("deepassay ") && finding.kind != "map" &&
        !flags.empty())
      *finding.command += " " + shell_words(flags);
    if (finding.check == "complete") finding.command = command_again(context, run);
  }
}

void count_instances(RunResult& run) {
  for (const auto& [kind, result] : run.results) {
    if (const auto* step = dynamic_cast<const ProjectResult*>(result.get())) {
      run.instances_trained += step->instances_trained;
      run.instances_reused += step->instances_reused;
    }
  }
}

}  // namespace

Outcome run_all(Context& context) {
  const Stopwatch watch;
  const Arguments& arguments = context.arguments();
  RunResult run;
  run.budget = checked_budget(arguments);
  // Only the campaign of a pull request is made cheaper. The model file and the overlap are judged
  // on all data and layers.
  if (arguments.has("--pull-request")) {
    context.open(mutation::with_profile_campaign(context.project_file()), Purpose::as_data_allow);
  } else {
    context.open(Purpose::as_data_allow);
  }

  // All settings are validated before the first step, since some are not used until an hour later.
  gating::GateSettings settings = gate_settings(context);
  std::optional<gating::Baseline> baseline;
  if (settings.baseline && !arguments.has("--no-baseline"))
    baseline = read_baseline(*settings.baseline);
  settings.allows_weak_file = mutation::campaign_settings(context).allow_weak_original;
  // Only with this flag may a new baseline replace the one that the project names.
  if (settings.baseline && arguments.has("--no-baseline")) release_input(*settings.baseline);
  const Path new_baseline = context.options().out_folder / "baseline.json";
  const bool writes_baseline = wants_campaign(arguments) && !is_input(new_baseline);
  if (writes_baseline) require_replaceable(new_baseline);

  run.model_file = mutation::score_model_file(context);
  run.overlap = test_overlap(context.subject());
  run.repeat = provenance_of(context);
  run_steps(context, watch, run.budget, run);
  count_instances(run);
  run.gates = judge_gates(settings, run, baseline);
  add_seen_faults(context, run);
  run.verdict = overall_verdict(run.gates);
  run.findings = run_findings(run, run.gates);
  complete_commands(context, run);
  run.subject = summarize_subject(context.project());
  run.tested = tested_sentences(run);
  const std::shared_ptr<const RunResult> result = context.finish(std::move(run));
  // A run that cannot publish its result must not replace a baseline.
  publish(context, *result);

  const auto* campaign = result->result<mutation::MutationResult>();
  if (writes_baseline && campaign != nullptr && result->is_done(gating::campaign_step)) {
    write_output(
        new_baseline,
        to_text(result_json(gating::Baseline::of(*campaign, result->model_file)), 1) + "\n");
  }
  return gated_outcome(nullptr, result->gates);
}

void plan_run(const Arguments& arguments, OutputPlan& plan) {
  const auto add_with_tables = [&](const std::string& kind) {
    plan.add_result(kind);
    plan.add(fmt::format("tables/{}.summary.csv", kind));
    plan.add_matches(plan.rewritten, fmt::format("tables/{}.*.csv", kind));
    // The step's own page, from an earlier command, would describe the result that is replaced.
    plan.add_matches(plan.outdated, kind + ".html");
  };
  add_with_tables("run");
  for (const char* name : {"report.html", "junit.xml", "summary.md", "tables/run.gates.csv",
                           "tables/run.steps.csv", "tables/run.findings.csv"})
    plan.add(name);
  for (const ResultKind& kind : result_kinds()) {
    if (!kind.page.empty()) plan.add_matches(plan.outdated, "tables/" + kind.name + ".*.csv");
  }
  for (const Method* method : steps_by(&Step::cost)) {
    if (why_left_out(method->command.name, arguments).empty())
      add_with_tables(method->command.results.at(0).name);
  }
  if (why_left_out("map", arguments).empty()) generation::plan_map_tables(plan);
  if (wants_campaign(arguments)) plan.add("baseline.json");
  if (wants_campaign(arguments) && mutation::gives_criteria(arguments))
    plan.add(assertions::criteria_file_name);
}

Command run_command() {
  return {.name = "run",
          .help = "Do everything that applies, apply the gates and write one report",
          .options = run_options(),
          .run = run_all,
          .results = {result_kind<RunResult>(ResultKind::Kept::saved, "report.html"),
                      result_kind<gating::Baseline>()},
          .on_cluster = Command::OnCluster::one_task,
          .train_ahead = train_campaign_ahead,
          .plan_outputs = plan_run};
}

std::vector<SectionKeys> gate_keys() {
  return {{"gates", gating::gate_options()}, {"pull_request", mutation::profile_keys()}};
}

void check_gate_sections(const Context& context) {
  const Setting profile = context.project().section("pull_request");
  mutation::check_profile(profile);
  if (const Setting* gates = profile.find("gates")) gating::read_gates(*gates, {});
  gating::read_gates(context.project().section("gates"), {});
}

}  // namespace deepassay::app
