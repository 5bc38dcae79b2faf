#include "methods/mutation/method.hpp"

#include <algorithm>
#include <set>

#include "core/not_applicable.hpp"
#include "methods/mutation/other_measures.hpp"
#include "methods/mutation/pull_request/profile.hpp"
#include "methods/mutation/summary.hpp"
#include "project/choices.hpp"

namespace deepassay::mutation {
namespace {

Settings project_settings(const Context& context) {
  Settings settings = read_settings(context.project().section("mutation"), context.subject(),
                                    context.options().conventions());
  // Originals that learn from a sample of the rows, or from a backbone's features, cannot be
  // expected to match the model file.
  if (context.profile().value_or(Names()).empty())
    settings.file_comparison_set = set_for_file_comparison(context.project());
  return settings;
}

std::optional<double> least_k_score(const Arguments& arguments) {
  const std::optional<std::string> flag = arguments.value("--fail-under");
  if (!flag) return std::nullopt;
  if (const std::optional<double> score = parse_fraction(*flag)) return score;
  throw InputError("--fail-under is {}; give a k-score from 0 to 1, or a percentage such as 80%",
                   quote(*flag));
}

void require_work(const Plan& plan, bool is_gated) {
  if (plan.mutants().empty() && plan.searches().empty()) {
    Names reasons;
    for (const auto& [name, reason] : plan.inapplicable())
      reasons.push_back(fmt::format("{}: {}", name, reason));
    throw NotApplicable("no chosen operator applies ({}); choose others",
                        join_words(reasons, "; "));
  }
  const auto is_trained = [&](const Mutant& mutant) { return plan.trains(mutant); };
  if (is_gated && std::ranges::none_of(plan.mutants(), is_trained)) {
    throw InputError(
        "--fail-under judges the k-score, but no grid mutant would be trained; use "
        "--search grid or other operators");
  }
}

Outcome outcome_of(std::shared_ptr<const Result> result, const Campaign& campaign) {
  if (!campaign.control.has_failed() &&
      std::ranges::none_of(campaign.mutants, &JudgedMutant::has_failed))
    return {std::move(result)};
  return {std::move(result), Exit::unfinished,
          "error: some instances crashed or timed out, and their mutants are in no score; run the "
          "same command to try them again"};
}

Outcome run_shard(const Context& context, Plan& plan, const std::string& shard) {
  const Campaign campaign = train_campaign(plan, context.runner());
  ShardResult result;
  result.shard = shard;
  for (const JudgedMutant& judged : campaign.mutants) result.mutants.push_back(judged.mutant.id);
  return outcome_of(context.finish(std::move(result)), campaign);
}

Outcome with_gate(Outcome outcome, const MutationResult& result, double least,
                  const Setting& gates) {
  const auto ending = [&](Exit exit, const std::string& complaint) {
    return Outcome{outcome.result, exit, complaint, outcome.is_partial};
  };
  const Setting* checks_overlap = gates.find("overlap");
  if (result.overlap && result.overlap->is_leak &&
      (checks_overlap == nullptr || checks_overlap->flag()))
    return ending(Exit::gate_failed, "failed: " + result.overlap->words());
  const auto [low, high] = result.k_score_range().value_or(std::array<double, 2>{NAN, NAN});
  if (low >= least) return outcome;
  const std::string score =
      result.partial ? fmt::format("{:.4g} to {:.4g}", low, high) : fmt::format("{:.4g}", low);
  if (high >= least) {
    return ending(
        Exit::unfinished,
        fmt::format(
            "error: inconclusive: the test set's k-score, {}, may be under {}; the same command "
            "with more budget goes on from here",
            score, least));
  }
  return ending(Exit::gate_failed,
                fmt::format("failed: the test set's k-score, {}, is under {}", score, least));
}

void require_usable_budget(const Context& context, const Plan& plan) {
  const Settings& settings = plan.settings();
  if ((settings.budget || settings.max_instances) && context.options().uses_slurm)
    throw InputError(
        "a budget trains in many small rounds, which --runner slurm would queue one by "
        "one; leave one of them out");
  if (settings.max_instances && !plan.searches().empty())
    throw InputError(
        "--max-instances does not limit binary searches; use --budget or --search grid");
}

Campaign run_within(Budget& budget, const Context& context, Plan& plan) {
  Runner& runner = context.runner();
  try {
    if (const std::string news = budget.foresee(context.trainer(), runner); !news.empty())
      Context::announce(news);
    return run_campaign(plan, runner, &budget);
  } catch (const Interrupted&) {
    // In a step of `run`, that command tells of its own budget.
    if (is_stop_requested() || !plan.settings().budget) throw;
    throw RunError(
        "the budget ended before two originals were trained, and an answer needs that "
        "many. What is trained is stored, so the same command goes on from there");
  }
}

void train_without_judging(Context& context, Settings settings) {
  if (!context.subject().has_training_set) return;
  Plan plan(context.subject(), std::move(settings));
  try {
    train_campaign(plan, context.runner());
  } catch (const UnusableOriginal&) {
    return;  // The command itself will report this.
  }
}

Availability availability_of(const Plan& plan) {
  std::set<std::string> operators;
  std::size_t mutants = 0;
  for (const Mutant& mutant : plan.mutants()) {
    if (!plan.trains(mutant)) continue;
    operators.emplace(mutant.kind->name);
    ++mutants;
  }
  for (const Search& search : plan.searches()) operators.emplace(search.kind->name);
  return {!operators.empty(),
          fmt::format("{}{} from {}, each {} {} times", count_of(mutants, "mutant"),
                      plan.searches().empty() ? "" : " and binary searches",
                      count_of(operators.size(), "operator"),
                      plan.settings().quick ? "drawn" : "trained", plan.settings().instances),
          Names(operators.begin(), operators.end()), plan.inapplicable()};
}

Availabilities describe_campaigns(const Context& context) {
  const Subject& subject = context.subject();
  const Settings settings = project_settings(context);
  Settings quick = settings;
  quick.make_quick();
  return {{"mutate", subject.has_training_set ? availability_of(Plan(subject, settings))
                                              : Availability::no("it needs a training set")},
          {"mutate --quick", capabilities_of(subject).shows_network
                                 ? availability_of(Plan(subject, quick))
                                 : Availability::no("it needs a neural network")}};
}

}  // namespace

Settings campaign_settings(const Context& context) {
  Settings settings = project_settings(context);
  apply_campaign_flags(context.arguments(), settings);
  return settings;
}

Settings mutate_settings(const Context& context) {
  Settings settings = project_settings(context);
  apply_mutate_flags(context.arguments(), settings);
  return settings;
}

Outcome run_mutate(Context& context) {
  const Purpose purpose =
      context.arguments().has("--quick") ? Purpose::evaluation : Purpose::training;
  if (context.arguments().has("--pull-request")) {
    open_for_pull_request(context, purpose);
  } else {
    context.open(purpose);
  }
  if (const std::string unmet = unmet_need(context.subject(), {.model_edits = true});
      context.arguments().has("--quick") && !unmet.empty())
    throw NotApplicable("--quick does not apply: {}; leave it out", unmet);
  Plan plan(context.subject(), mutate_settings(context));
  std::optional<Campaign> campaign;
  return run_plan(context, plan, campaign);
}

Outcome run_plan(const Context& context, Plan& plan, std::optional<Campaign>& campaign) {
  const Arguments& arguments = context.arguments();
  const std::optional<double> least = least_k_score(arguments);
  const std::optional<std::string> shard = arguments.value("--shard");
  print_warnings(plan.warnings());
  if (!arguments.has("--dry-run")) require_work(plan, least.has_value());
  if (shard) plan.keep_only(Shard::parse(*shard));
  if (arguments.has("--dry-run")) {
    if (Budget::applies_to(plan))
      Context::announce(Budget(plan).foresee(context.trainer(), context.runner()));
    return {context.finish(dry_run_result(plan, context.runner()))};
  }
  if (shard) return run_shard(context, plan, *shard);

  require_usable_budget(context, plan);
  Runner& runner = context.runner();
  std::optional<Budget> budget;
  if (Budget::applies_to(plan)) budget.emplace(plan, least);
  campaign = budget ? run_within(*budget, context, plan) : run_campaign(plan, runner);
  std::optional<assertions::Criteria> criteria;
  if (gives_criteria(arguments)) {
    criteria = derive_criteria(context.project(), plan, runner, *campaign);
  } else if (!plan.settings().quick) {
    add_notices(plan, runner, *campaign, Subject::test_index);
  }
  MutationResult computed = campaign_result(plan, *campaign);
  computed.profile = context.profile();
  computed.acceptance = std::move(criteria);
  const auto result = std::make_shared<MutationResult>(*context.finish(std::move(computed)));
  result->has_metric_files = arguments.has("--metric-files");
  Outcome outcome = outcome_of(result, *campaign);
  outcome.is_partial = result->partial.has_value();
  if (outcome.exit != Exit::done || !least) return outcome;
  return with_gate(std::move(outcome), *result, *least, context.project().section("gates"));
}

bool gives_criteria(const Arguments& arguments) {
  return !arguments.has("--quick") && !arguments.has("--pull-request");
}

void plan_outputs(const Arguments& arguments, OutputPlan& plan) {
  plan.add_result("mutation");
  plan.add("report.html");
  if (gives_criteria(arguments)) plan.add(assertions::criteria_file_name);
  if (!arguments.has("--metric-files")) return;
  plan.add("metrics/results_model_original.csv");
  plan.add_matches(plan.rewritten, "metrics/results_model_*.csv");
}

void train_ahead(Context& context) {
  if (context.arguments().has("--quick") || context.arguments().has("--dry-run")) return;
  context.open(Purpose::as_data_allow);
  train_without_judging(context, mutate_settings(context));
}

void train_plain_ahead(Context& context) {
  context.open(Purpose::as_data_allow);
  Settings settings = campaign_settings(context);
  settings.early_stop = false;
  settings.pool.reset();
  train_without_judging(context, std::move(settings));
}

std::optional<FileScore> score_model_file(const Context& context) {
  if (role_of_file(context.project()) == FileRole::none) return std::nullopt;
  const Job job = file_job(context.subject(), Subject::test_index);
  return score_file(context.project(), context.trainer().complete(job).instance.outcomes.back());
}

Method method() {
  using enum ResultKind::Kept;
  return {.command = {.name = "mutate",
                      .help = "Find out which training faults the test set would notice",
                      .options = mutate_options(),
                      .run = run_mutate,
                      .results = {result_kind<MutationResult>(saved, "report.html",
                                                              "Would the tests notice a fault?"),
                                  result_kind<DryRunResult>(), result_kind<ShardResult>()},
                      .on_cluster = Command::OnCluster::many_tasks,
                      .train_ahead = train_ahead,
                      .plan_outputs = plan_outputs},
          .section = "mutation",
          .check_section =
              [](const Setting& section, const Context& context) {
                read_settings(section, context.subject(), context.options().conventions());
              },
          .step = Step{.cost = 60,
                       .rank = 20,
                       .options = campaign_options(),
                       .prepare =
                           [](const Context& context, double, Arguments& arguments) {
                             if (!context.subject().has_training_set)
                               arguments.set("--quick", "true");
                           }},
          .describe = describe_campaigns};
}

}  // namespace deepassay::mutation
