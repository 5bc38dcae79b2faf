#include "methods/metamorphic/method.hpp"

#include <algorithm>

#include "methods/metamorphic/checks/watched.hpp"
#include "methods/metamorphic/suite.hpp"
#include "project/retraining.hpp"

namespace deepassay::metamorphic {
namespace {

constexpr const char* section_name = "metamorphic";

MetamorphicSettings settings_in(const Setting& section, const Context& context) {
  return read_settings(section, context.options().project_folder, check_names());
}

Outcome outcome_of(const std::shared_ptr<const MetamorphicResult>& result) {
  return {result, result->counts.fail == 0 ? Exit::done : Exit::gate_failed};
}

/// A project is optional here, and only its criteria are read.
Outcome judge_given_curves(const Context& context, const Path& curves) {
  require_folder(context.options().out_folder, "--out");
  const Setting section = context.arguments().has("--project") || context.has_project_file()
                              ? context.section(section_name, metamorphic_options())
                              : context.arguments().override_keys({}, metamorphic_options());
  MetamorphicResult result = judge_curve_file(curves, settings_in(section, context).criteria);
  print_warnings(result.warnings);
  return outcome_of(context.finish(std::move(result)));
}

Outcome run_checks(Context& context) {
  const Arguments& arguments = context.arguments();
  if (const std::optional<Path> curves = arguments.path("--curves"))
    return judge_given_curves(context, *curves);
  // The settings are read first, so that a mistake shows before a script's first run.
  MetamorphicSettings settings =
      settings_in(context.section(section_name, metamorphic_options()), context);
  settings.full = arguments.has("--full");
  if (settings.criteria.trusted && settings.full)
    require_other_file(context.options().out_folder / curves_file_name,
                       {*settings.criteria.trusted});
  context.open(Purpose::as_data_allow, Route::script);
  if (context.subject().has_training_set) require_retrainable(context.project());
  CheckSuite suite(context, settings);
  if (arguments.has("--dry-run")) return {context.finish(suite.plan())};
  return outcome_of(context.finish(suite.run()));
}

}  // namespace

Method method() {
  const ResultKind kind = paged_kind<MetamorphicResult>("Is the training right?");
  return {.command = {.name = "metamorphic",
                      .help = "Find out whether the training program is implemented correctly",
                      .options = metamorphic_options(),
                      .run = run_checks,
                      .results = {kind, result_kind<MetamorphicPlan>()},
                      .on_cluster = Command::OnCluster::many_tasks,
                      .plan_outputs =
                          [kind](const Arguments& arguments, OutputPlan& plan) {
                            plan.add_kind(kind);
                            if (arguments.has("--full")) plan.add(curves_file_name);
                          }},
          .section = section_name,
          .check_section = [](const Setting& section,
                              const Context& context) { settings_in(section, context); },
          .step = Step{.cost = 30, .rank = 10},
          .describe = [](const Context&) -> Availabilities {
            return {{"metamorphic", Availability::yes("'--dry-run' lists the checks that apply")}};
          },
          .nested_keys = nested_keys()};
}

Keyed<std::string> faults_seen_in_script(const Context& context) {
  const Project& project = context.project();
  if (!project.program) return {};
  const Names skipped = settings_in(project.section(section_name), context).skipped;
  const Setting* data = context.project_file().find("data");
  const bool has_other_test_set = data != nullptr && data->find("test") != nullptr;
  Keyed<std::string> faults;
  for (const SeenFault& fault : summarize_survey(*project.program).faults) {
    const std::string check = check_name_for(fault.check);
    if (std::ranges::count(skipped, check) == 0 && (check != "test_data" || !has_other_test_set))
      faults.emplace_back(check, fault.describe());
  }
  return faults;
}

}  // namespace deepassay::metamorphic
