// `run` and `compare`.
#include <utility>

#include "cli/campaign.hpp"
#include "cli/earlier_results.hpp"
#include "cli/failure.hpp"
#include "cli/pages.hpp"
#include "cli/placement.hpp"
#include "cli/session.hpp"
#include "cli/steps.hpp"
#include "core/input_files.hpp"
#include "core/interrupt.hpp"
#include "core/not_applicable.hpp"
#include "core/outputs.hpp"
#include "core/platform.hpp"
#include "core/registry.hpp"
#include "formats/bytes.hpp"
#include "app/gates/comparison.hpp"
#include "app/gates/gates.hpp"
#include "app/gates/profile.hpp"
#include "methods/metamorphic/checks/watched.hpp"
#include "methods/mutation/file_score.hpp"
#include "project/program/extension.hpp"
#include "project/program/program.hpp"
#include "core/process/tool.hpp"
#include "report/overview.hpp"
#include "report/secrets.hpp"
#include "report/table.hpp"
#include "report/tested.hpp"
#include "training/trainers/executor.hpp"
#include "project/choices.hpp"
#include "project/sets/overlap.hpp"

namespace deepassay::cli {
namespace {

Json read_baseline(const Path& path) {
  if (!exists(path))
    throw InputError(
        "{}: there is no such file; 'deepassay run' writes a baseline.json into the output folder, "
        "and --no-baseline lets it run without one",
        path.string());
  const Json result = read_result_file(path);
  return naming_errors(path.string(), [&] { return gating::baseline_of(result); });
}

Exit exit_for(const Json& gates) {
  const std::string verdict = gating::overall_verdict(gates);
  if (verdict == "pass") return Exit::done;
  const Json& first =
      *std::ranges::find_if(gates, [&](const Json& gate) { return gate.at("verdict") == verdict; });
  std::cerr << (verdict == "fail" ? "failed: " : "error: inconclusive: ")
            << printable(first.at("reason").get<std::string>()) << '\n';
  return verdict == "fail" ? Exit::gate_failed : Exit::unfinished;
}

std::string sentence(std::string message) {
  const bool starts_with_file = message.find_first_of("./") < message.find(' ');
  if (!message.empty() && !starts_with_file)
    message[0] = static_cast<char>(std::toupper(message[0]));
  return message.ends_with('?') ? message : message + ".";
}

struct Outcome {
  std::string status;
  std::string reason;
};

Outcome attempt(const Step& step, const StepContext& context, double seconds_left) {
  const auto late = [&] {
    if (is_stop_requested()) throw Interrupted();
    return Outcome{"out_of_time",
                   fmt::format("The budget of {} was spent.", format_duration(context.budget))};
  };
  if (seconds_left <= 0) return late();
  std::cerr << fmt::format("== {}\n", step.name);
  try {
    const Deadline deadline(seconds_left);
    const Exit exit = step.run(context);
    if (exit == Exit::interrupted) return late();
    return exit == Exit::unfinished ? Outcome{"failed", "Some instances crashed or timed out."}
                                    : Outcome{"done", ""};
  } catch (const Interrupted&) {
    return late();
  } catch (const NotApplicable& error) {
    return {"skipped", sentence(error.what())};
  } catch (const std::exception& error) {
    return {"failed", sentence(message_for(error))};
  }
}

std::string left_out(const Step& step, const CommonFlags& common, const RunFlags& flags) {
  const auto is_in = [&](const Names& names) { return std::ranges::count(names, step.name) > 0; };
  if (is_in(flags.skipped) || (!flags.only.empty() && !is_in(flags.only)))
    return "The command line leaves it out.";
  return common.pull_request && step.name != "mutate" ? "--pull-request leaves it out." : "";
}

/// The project with all its data and layers, which --pull-request takes from the campaign alone.
Session whole_session(CommonFlags common, Setting file) {
  if (std::exchange(common.pull_request, false))
    file = gating::with_profile_campaign(std::move(file));
  return {common, Purpose::as_data_allow, std::move(file)};
}

gating::Gates checked_gates(const Setting& section, const Metric& metric, const Path& folder) {
  gating::Gates gates = gating::read_gates(section, folder);
  if (gates.metric > 1 && !metric.type().lower_is_better && !metric.own_type)
    section.at("metric").fail("this metric is at most 1; give it as 0.9 or 90%");
  return gates;
}

gating::Gates gates_of(const Session& session, const CommonFlags& common, const Setting& file) {
  const Metric& metric = session.subject().metric;
  gating::Gates gates =
      checked_gates(session.project().section("gates"), metric, common.project_folder());
  if (!common.pull_request) return gates;
  gates.metamorphic = false;
  // Where the project and the pull request both set a bound, both hold.
  const Setting* section = file.find("gates");
  const gating::Gates own = checked_gates(section != nullptr ? *section : Setting(), metric, {});
  const auto tighten = [](std::optional<double>& bound, std::optional<double> other,
                          bool is_upper) {
    if (bound && other) bound = is_upper ? std::min(*bound, *other) : std::max(*bound, *other);
  };
  tighten(gates.k_score, own.k_score, false);
  tighten(gates.d_score, own.d_score, false);
  tighten(gates.metric, own.metric, metric.type().lower_is_better);
  return gates;
}

/// What the hook saw in a script's own run is known, even if the step that reports it is left out.
void add_seen_faults(const Project& project, const Setting& file, const Path& folder, Json& gates) {
  if (!project.program || gating::read_gates(project.section("gates"), {}).metamorphic == false)
    return;
  const Names skipped = metamorphic::read_settings(project.section("metamorphic"), folder).skipped;
  const Setting* data = file.find("data");
  for (const Json& seen : project.program->description.value("findings", Json::array())) {
    const std::string check =
        seen.at("check") == "gradients" ? Json("optimizer_step") : seen.at("check");
    const bool has_other_test_set = data != nullptr && data->find("test") != nullptr;
    if (std::ranges::count(skipped, check) == 0 && (check != "test_data" || !has_other_test_set))
      gates.push_back(gating::gate(check, false, metamorphic::describe_seen_fault(seen)));
  }
}

Json score_model_file(Session& session) {
  if (mutation::role_of_file(session.project()) == mutation::FileRole::none) return nullptr;
  const Subject& subject = session.subject();
  const Executor executor(subject, session.store(), session.device(), KeepWeights::none);
  const Instance scored =
      executor.complete(mutation::file_job(subject, Subject::test_index)).instance;
  return mutation::describe_file_score(session.project(), scored.outcomes.back());
}

/// The last campaign, within its run if it had one, since that has scored the model file.
Path last_campaign(const Path& folder) {
  Path campaign = folder / "mutation.json";
  Path run = folder / "run.json";
  if (!exists(campaign) || !exists(run)) return campaign;
  const Json whole = read_result_file(run);
  if (whole.value(Json::json_pointer("/results/mutation"), Json()) == read_result_file(campaign))
    return run;
  if (whole.value("verdict", "") != "pass" && last_write_time(run) > last_write_time(campaign))
    throw InputError(
        "{}: is older than the last run, which did not pass and had no campaign; run one, or name "
        "the file to compare",
        campaign.string());
  return campaign;
}

std::size_t total_of(const Json& results, const char* count) {
  std::size_t sum = 0;
  for (const Json& result : results) sum += result.at(count).get<std::size_t>();
  return sum;
}

Json how_to_repeat(const CommonFlags& common, const Session& session) {
  const Subject& subject = session.subject();
  const std::string command = "deepassay " + shell_words(common.words);
  Json digests = Json::object();
  for (const NamedSet& set : subject.sets) digests["set " + set.name] = set.data->digest();
  if (!subject.file_digest.empty()) digests["weights"] = subject.file_digest;
  if (subject.program) digests["program"] = subject.program->digest;
  for (const auto& own : subject.extensions) digests[own->kind + " " + own->name] = own->digest;
  return {{"command", command},
          {"numerics_version", engine::numerics_version},
          {"device", common.device},
          {"cpu", cpu_type()},
          {"framework", subject.program && subject.program->is_script()
                            ? subject.program->description.at("framework")
                            : Json()},
          {"digests", digests},
          {"project_text", report::shown_project_text(
                               decode_text(read_file(common.project_file(), max_data_bytes)))}};
}

}  // namespace

Exit run_all(CommonFlags common, const MutateFlags& campaign, const RunFlags& flags) {
  const Stopwatch watch;
  const double budget =
      read_seconds({Setting::Kind::scalar, "budget", flags.budget, {}, "--budget"});
  for (const Names* names : {&flags.only, &flags.skipped}) {
    for (const std::string& name : *names) get_named(steps(), name, "step");
  }
  const bool has_campaign = left_out(get_named(steps(), "mutate", "step"), common, flags).empty();
  if (common.uses_slurm()) {
    return has_campaign && !common.pull_request ? run_as_task_after(common, campaign, false)
                                                : run_as_task(common);
  }
  const Setting file = read_project_file(common.project_file());
  Session session = whole_session(common, file);
  gating::Gates gates = gates_of(session, common, file);
  const Json baseline =
      gates.baseline && !flags.ignores_baseline ? read_baseline(*gates.baseline) : Json();
  // Read now, since the campaign's mistakes should not wait for the other steps.
  gates.allows_weak_file = campaign_settings(session, campaign).allow_weak_original;
  const Path new_baseline = common.out_folder() / "baseline.json";
  // Only then may a new baseline replace the one that the project names.
  if (flags.ignores_baseline && gates.baseline) release_input(*gates.baseline);
  const bool writes_baseline = has_campaign && !is_input(new_baseline);
  if (writes_baseline) require_replaceable(new_baseline);

  Json body{{"model_file", score_model_file(session)},
            {"overlap", describe_test_overlap(session.subject())},
            {"budget", budget},
            {"steps", Json::array()},
            {"repeat", how_to_repeat(common, session)}};
  Json results = Json::object();
  common.collect = [&](const Json& result) {
    results[result.at("kind").get<std::string>()] = result;
  };
  const StepContext context{common, campaign, session.project(), results, budget};
  for (const Step& step : steps()) {
    const double start = watch.seconds();
    Outcome outcome{"skipped", left_out(step, common, flags)};
    if (outcome.reason.empty()) outcome.reason = step.obstacle(context);
    if (outcome.reason.empty()) outcome = attempt(step, context, budget - start);
    body["steps"].push_back({{"name", step.name},
                             {"status", outcome.status},
                             {"reason", outcome.reason.empty() ? Json() : Json(outcome.reason)},
                             {"seconds", watch.seconds() - start}});
  }
  common.collect = nullptr;

  for (const char* count : {"instances_trained", "instances_reused"})
    body[count] = total_of(results, count);
  body["results"] = std::move(results);
  body["gates"] = gating::judge_gates(gates, body, baseline);
  if (gating::step_of(body, "metamorphic").at("status") != "done")
    add_seen_faults(session.project(), file, common.project_folder(), body["gates"]);
  body["verdict"] = gating::overall_verdict(body.at("gates"));
  body["findings"] = report::ranked_findings(body);
  Json result = session.result("run", body);
  result["tested"] = report::tested_sentences(result);
  // Published first, so that a run whose data changed leaves no baseline.
  publish(common, result);
  if (gating::step_of(result, "mutate").at("status") == "done" && writes_baseline)
    write_output(new_baseline, to_text(gating::baseline_of(result), 1) + "\n");
  return exit_for(result.at("gates"));
}

Exit run_compare(const CommonFlags& common, const Path& baseline,
                 const std::optional<Path>& current) {
  require_finished(current.value_or(common.out_folder() / "mutation.json"));
  const Json before = read_baseline(baseline);
  const Json gates = gating::compare_campaigns(
      before, read_baseline(current ? *current : last_campaign(common.out_folder())));
  std::string text = report::text_table(report::gate_table(gates), "<<<");
  if (const Names lost = gates.back().value("no_longer_killed", Names()); !lost.empty())
    text += fmt::format("No longer killed: {}.\n", printable(join_words(lost)));
  print_result(common,
               {{"format_version", result_format_version},
                {"kind", "comparison"},
                {"deepassay_version", DEEPASSAY_VERSION},
                {"verdict", gating::overall_verdict(gates)},
                {"gates", gates}},
               text);
  return exit_for(gates);
}

}  // namespace deepassay::cli
