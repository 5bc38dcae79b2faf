#include <algorithm>

#include "cli/campaign.hpp"
#include "cli/pages.hpp"
#include "core/folder.hpp"
#include "core/not_applicable.hpp"
#include "core/outputs.hpp"
#include "formats/csv_output.hpp"
#include "app/gates/gates.hpp"
#include "methods/mutation/results.hpp"
#include "report/findings.hpp"
#include "report/html.hpp"
#include "report/terminal.hpp"
#include "project/sets/overlap.hpp"

namespace deepassay::cli {
namespace {

void apply_criteria(const MutateFlags& flags, mutation::Settings& settings) {
  const bool wants_posterior = flags.posterior || flags.pool || !flags.bands.empty();
  // A flag overrides the project's choice of the other.
  if (flags.early_stop) settings.pool.reset();
  settings.early_stop = flags.early_stop || (settings.early_stop && !wants_posterior);
  if (wants_posterior) {
    settings.pool = flags.pool.value_or(
        settings.pool.value_or(std::max(mutation::usual_pool, settings.instances)));
  }
  if (!flags.bands.empty())
    settings.bands = naming_errors("--bands", [&] { return stats::RatioBands::of(flags.bands); });
}

std::optional<double> parse_gate(const std::optional<std::string>& flag) {
  if (!flag) return std::nullopt;
  if (const std::optional<double> share = gating::parse_share(*flag)) return share;
  throw InputError("--fail-under is {}; give a k-score from 0 to 1, or a percentage such as 80%",
                   quote(*flag));
}

void require_work(const mutation::Plan& plan, bool gated) {
  if (plan.mutants().empty() && plan.searches().empty()) {
    Names reasons;
    for (const auto& [kind, reason] : plan.inapplicable())
      reasons.push_back(fmt::format("{}: {}", kind->name, reason));
    throw NotApplicable("no chosen operator applies ({}); choose others",
                        join_words(reasons, "; "));
  }
  const auto is_trained = [&](const mutation::Mutant& mutant) { return plan.trains(mutant); };
  if (gated && std::ranges::none_of(plan.mutants(), is_trained)) {
    throw InputError(
        "--fail-under judges the k-score, but no grid mutant would be trained; use "
        "--search grid or other operators");
  }
}

bool any_crashed(const mutation::Campaign& campaign) {
  return campaign.control.has_failed() ||
         std::ranges::any_of(campaign.mutants, &mutation::JudgedMutant::has_failed);
}

Exit report_crashes(const mutation::Campaign& campaign) {
  if (!any_crashed(campaign)) return Exit::done;
  std::cerr << "error: some instances crashed or timed out, and their mutants are in no score; "
               "run the same command to try them again\n";
  return Exit::unfinished;
}

/// The earlier ones were set aside at the start. Named as those of Tambon, Khomh and Antoniol are,
/// by which `stats` groups them.
void write_metric_files(const Json& result, const Path& folder) {
  const std::string start = "results_model_";
  const char* better = result.at("subject").at("lower_is_better") == true ? "lower" : "higher";
  const auto write = [&](const std::string& name, const Json& pool, const Json& values) {
    std::string table = "metric,better\n";
    for (const Json& value : pool.is_null() ? values : pool)
      table += fmt::format("{},{}\n", csv_number(number_from(value)), better);
    write_output(folder / as_file_name(start + name + ".csv"), table);
  };
  const Json& original = result.at("sets").at("test").at("original");
  write("original", original.at("pool"), original.at("values"));
  for (const Json& mutant : result.at("mutants")) {
    const Json& verdict = mutant.at("sets").at("test");
    if (verdict.at("killed").is_null()) continue;
    const std::string id = mutant.at("id");
    const std::string kind = mutant.at("operator");
    const Json posterior = verdict.value("posterior", Json());
    write(fmt::format("{}_mutated0_MP_{}", kind, id == kind ? "all" : id.substr(kind.size() + 1)),
          posterior.is_null() ? Json() : posterior.at("pool"), verdict.at("values"));
  }
}

/// Scores of a part of the mutants would mislead, so it gives none.
Exit run_shard(const CommonFlags& common, const std::string& shard, Session& session,
               mutation::Plan& plan) {
  const mutation::Campaign campaign = mutation::train_campaign(plan, session.runner());
  Names ids;
  for (const mutation::JudgedMutant& judged : campaign.mutants) ids.push_back(judged.mutant.id);
  print_result(common, session.result("shard", {{"shard", shard}, {"mutants", ids}}),
               fmt::format("Shard {} has stored {}. Join the shards' stores with 'deepassay store "
                           "merge', then give this command without --shard for the report.\n",
                           shard, count_of(ids.size(), "mutant")));
  return report_crashes(campaign);
}

}  // namespace

mutation::Settings campaign_settings(const Session& session, const MutateFlags& flags) {
  mutation::Settings settings = session.mutation_settings();
  if (flags.quick) settings.make_quick();
  if (flags.instances) {
    if (*flags.instances < 2 || *flags.instances > mutation::max_instances) {
      throw InputError(
          "--instances is {}, but a kill test needs at least 2 instances (and at most "
          "{}); 20 is usual",
          *flags.instances, mutation::max_instances);
    }
    settings.instances = static_cast<std::size_t>(*flags.instances);
  }
  if (!flags.operators.empty()) settings.pick_operators(flags.operators);
  if (flags.grid) settings.full_grid = *flags.grid == "full";
  if (flags.search) settings.binary_search = *flags.search == "binary";
  for (mutation::OperatorRequest& request : settings.operators) {
    if (flags.grid) request.full_grid.reset();
    if (flags.search) request.binary_search.reset();
  }
  if (flags.test) settings.test = stats::parse_test(*flags.test);
  settings.allow_weak_original = settings.allow_weak_original || flags.allow_weak_original;
  apply_criteria(flags, settings);
  return settings;
}

Exit run_mutate(const CommonFlags& common, const MutateFlags& flags) {
  Session session(common, flags.quick ? Purpose::evaluation : Purpose::training);
  mutation::Plan plan(session.subject(), campaign_settings(session, flags));
  return run_plan(common, flags, session, plan);
}

Exit run_plan(const CommonFlags& common, const MutateFlags& flags, Session& session,
              mutation::Plan& plan, const AfterCampaign& after) {
  const std::optional<double> gate = parse_gate(flags.fail_under);
  print_warnings(plan.warnings());
  if (!flags.dry_run) require_work(plan, gate.has_value());
  if (flags.shard) plan.keep_only(mutation::Shard::parse(*flags.shard));
  if (flags.dry_run) {
    const Json result =
        session.result("mutation_plan", mutation::dry_run_result(plan, session.runner()));
    print_result(common, result, report::dry_run_text(result));
    return Exit::done;
  }
  if (flags.shard) return run_shard(common, *flags.shard, session, plan);
  const mutation::Campaign campaign = mutation::run_campaign(plan, session.runner());
  Json result = session.result("mutation", mutation::campaign_result(plan, campaign));
  if (common.pull_request) result["profile"] = session.profile_notes();
  const Path page = common.out_folder() / "report.html";
  save_result(common.out_folder() / "mutation.json", result);
  if (!common.collect) write_output(page, report::mutation_html(result));
  if (flags.metric_files) write_metric_files(result, common.out_folder() / "metrics");
  const std::string more = after ? after(campaign, result) : "";
  print_result(
      common, result,
      fmt::format("\n{}Report: {}\n{}", report::mutation_text(result), page.string(), more));

  if (report_crashes(campaign) != Exit::done) return Exit::unfinished;
  if (gate && is_leak(result.at("overlap")) &&
      gating::read_gates(session.project().section("gates"), {}).overlap) {
    std::cerr << fmt::format("failed: {}\n", overlap_words(result.at("overlap")));
    return Exit::gate_failed;
  }
  const double score = number_from(result.at("sets").at("test").at("k_score"));
  if (!gate || score >= *gate) return Exit::done;
  std::cerr << fmt::format("failed: the test set's k-score, {:.4g}, is under {}\n", score, *gate);
  return Exit::gate_failed;
}

}  // namespace deepassay::cli
