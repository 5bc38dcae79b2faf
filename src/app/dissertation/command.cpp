#include "app/dissertation/command.hpp"

#include "app/dissertation/analysis.hpp"
#include "app/dissertation/config.hpp"
#include "app/dissertation/export.hpp"
#include "core/folder.hpp"
#include "core/input_files.hpp"
#include "methods/mutation/method.hpp"

namespace deepassay::dissertation {
namespace {

/// An export adds the tool's scores to a campaign, and shares the report page of `mutate`.
struct ExportResult : mutation::MutationResult {
  ScoresResult exported;

  void declare_body(Fields& fields) override {
    MutationResult::declare_body(fields);
    fields("dissertation", exported.scores, "The scores of `dissertation score`");
  }

  report::Document document() const override {
    report::Document document = MutationResult::document();
    for (report::Block& block : exported.document().blocks)
      document.add_summary(std::move(block.content));
    return document;
  }
};

Options selection_options() {
  return {flag_option("--subject", "NAME", "Its folder under results/"),
          flag_option("--criterion", "k_score|d_score", "Only this one").one_of(all_criteria()),
          flag_option("--mode", "test|train|test_weak", "Only this set")
              .one_of({"test", "train", "test_weak", "weak_test"})};
}

/// The tool's files need every trained instance, so no flag may cut a campaign short.
Options campaign_flags() {
  Options options = mutation::mutate_options();
  const Names cutting{"--quick", "--early-stop", "--budget", "--max-instances"};
  std::erase_if(options,
                [&](const Option& option) { return std::ranges::count(cutting, option.flag) > 0; });
  return options;
}

Arguments with_its_conventions(Arguments arguments) {
  if (to_lower(arguments.value("--compat").value_or("dissertation")) != "dissertation")
    throw InputError("these commands follow the dissertation's conventions; leave out --compat");
  arguments.set("--compat", "dissertation");
  return arguments;
}

Selection narrowed(Selection selection, const Arguments& arguments) {
  if (const auto criterion = arguments.value("--criterion")) selection.criteria = {*criterion};
  if (const auto mode = arguments.value("--mode"))
    selection.modes = {*mode == "weak_test" ? "test_weak" : *mode};
  if (const auto subject = arguments.value("--subject")) selection.subject = as_file_name(*subject);
  return selection;
}

Outcome run_and_export(Context context, const Selection& selection) {
  const Arguments& arguments = context.arguments();
  context.open(Purpose::training);
  mutation::Settings settings = mutation::mutate_settings(context);
  if (settings.early_stop)
    throw InputError(
        "the tool's files need every trained instance; take early_stop out of the project file");
  if (selection.modes == Names{"test_weak"} && !settings.weak.wanted)
    throw InputError("the mode is test_weak, but this subject has no weak set; use test or train");
  mutation::Plan plan(context.subject(), std::move(settings));
  if (!plan.searches().empty()) throw InputError("the tool's files hold grids; add --search grid");
  const Path results = context.options().out_folder / "results";
  if (!arguments.has("--dry-run") && !arguments.has("--shard"))
    require_room(plan, selection, results);

  std::optional<mutation::Campaign> campaign;
  Outcome outcome = mutation::run_plan(context, plan, campaign);
  if (!campaign) return outcome;
  require_inputs_unchanged();
  export_scores(plan, *campaign, context.runner(), selection, results);
  auto result = std::make_shared<ExportResult>();
  static_cast<mutation::MutationResult&>(*result) =
      dynamic_cast<const mutation::MutationResult&>(*outcome.result);
  // The tool's one table has all operators and modes, so it includes what earlier runs exported.
  result->exported = analyse_results(results, {selection.subject, {}, selection.criteria},
                                     plan.settings().test, results);
  print_warnings(result->exported.warnings);
  outcome.result = std::move(result);
  return outcome;
}

Outcome run_config(Context& context) {
  Arguments arguments = with_its_conventions(context.arguments());
  const Config config = read_config(arguments.path("config").value_or(""));
  if (!arguments.value("--project")) {
    const Path project = arguments.path("--data").value_or("") / config.example_name;
    if (!exists(project)) write_atomically(project, config.example);
    allow_edits(project);
    Context::announce(fmt::format("The subject {} is the project {}, which says what data it needs",
                                  config.selection.subject, project.string()));
    arguments.set("--project", project.string());
  }
  if (!arguments.value("--jobs") && config.workers)
    arguments.set("--jobs", std::to_string(*config.workers));
  if (!arguments.value("--store") && config.save_path)
    arguments.set("--store", (*config.save_path / ".deepassay").string());
  if (!arguments.value("--operator")) arguments.given["--operator"] = config.selection.operators;
  return run_and_export(context.with(arguments), narrowed(config.selection, arguments));
}

/// The project's name follows from the config, but its folder is known before that is read.
void complete_output_folder(Arguments& arguments) {
  if (!arguments.value("--project") && !arguments.value("--out"))
    arguments.set("--out", (arguments.path("--data").value_or("") / "deepassay-out").string());
}

Outcome run_export(Context& context) {
  const Selection all{as_file_name(context.options().project_file.stem().string())};
  return run_and_export(context.with(with_its_conventions(context.arguments())),
                        narrowed(all, context.arguments()));
}

Outcome run_score(Context& context) {
  const Arguments arguments = with_its_conventions(context.arguments());
  const Path& out = context.options().out_folder;
  require_folder(out, "--out");
  const std::optional<Path> config = arguments.path("--config");
  const Selection selection = config ? read_config(*config).selection : Selection();
  const auto result = std::make_shared<ScoresResult>(analyse_results(
      arguments.path("folder").value_or("results"), narrowed(selection, arguments),
      stats::parse_test(arguments.value("--test").value_or("glm")), out / "results"));
  print_warnings(result->warnings);
  return {result};
}

void plan_tables(const Arguments& /*arguments*/, OutputPlan& plan) {
  plan.add_matches(plan.gathered, "results/analysis/*/*/mutation_scores_*.csv");
}

}  // namespace

Command command() {
  Command exporting{
      .name = "export",
      .help = "Run your project's campaign, and write it in the layout of its results/",
      .options = selection_options() + campaign_flags(),
      .run = run_export,
      .results = mutation::method().command.results,
      .on_cluster = Command::OnCluster::many_tasks,
      .plan_outputs = [](const Arguments& arguments, OutputPlan& plan) {
        mutation::plan_outputs(arguments, plan);
        plan_tables(arguments, plan);
      }};
  Command running = exporting;
  running.name = "run";
  running.help = "Run one of its YAML configs on our example of that subject";
  running.options =
      Options{flag_option("config", "FILE", "One of the tool's configs").required(),
              flag_option("--data", "DIR", "The folder with the subject's data [.]")} +
      exporting.options;
  running.run = run_config;
  running.complete_arguments = complete_output_folder;
  Command scoring{
      .name = "score",
      .help = "Give the k-scores and d-scores of a folder in that layout",
      .options =
          Options{flag_option("folder", "DIR", "The tool's results/ folder [results]"),
                  flag_option("--config", "FILE", "Only what this config names"),
                  flag_option("--test,--statistical_test", "GLM|WLX", "The statistical test [GLM]"),
                  flag_option("--model_type", "TEXT", "Ignored, as by the tool")} +
          selection_options(),
      .run = run_score,
      .results = {result_kind<ScoresResult>()},
      .plan_outputs = plan_tables};
  return {.name = "dissertation",
          .help = "Work with the files of the tool from \"Diversity-Aware Mutation Testing\"",
          .subcommands = {std::move(running), std::move(exporting), std::move(scoring)}};
}

}  // namespace deepassay::dissertation
