#include "methods/generation/method.hpp"

#include <algorithm>

#include "core/not_applicable.hpp"
#include "methods/generation/summarise.hpp"
#include "methods/generation/weak_spots.hpp"
#include "project/choices.hpp"

namespace deepassay::generation {
namespace {

constexpr const char* section_name = "generation";

bool is_budget_key(const Setting& entry) {
  return entry.name == "budget" || entry.name == "evaluations";
}

GenerationSettings settings_for(const Context& context, const Options& options) {
  const Arguments& arguments = context.arguments();
  Setting section = context.section(section_name);
  // A budget on the command line replaces both kinds of budget in the project file.
  if (arguments.value("--budget") || arguments.value("--evaluations"))
    std::erase_if(section.children, is_budget_key);
  // So does a slice or a target replace the other.
  if (arguments.value("--slice") || arguments.value("--target")) {
    std::erase_if(section.children, [](const Setting& entry) {
      return entry.name == "slice" || entry.name == "target";
    });
  }
  return read_settings(arguments.override_keys(std::move(section), options), context.subject(),
                       context.options().project_folder);
}

MeasuredSet measure_set(const Context& context, const GenerationSettings& settings) {
  return MeasuredSet({context.project(), settings, context.store(), context.options().workers(),
                      Context::announce});
}

void finish_map(const Context& context, const MappedSet& mapped, const Outcomes& studied,
                MapResult& result) {
  add_weak_spots(context, mapped, studied, context.arguments().count("--instances").value_or(0),
                 result);
  if (!result.can_generate) result.suggested_targets.clear();
}

std::string unless_answering(const Context& context) {
  return unmet_need_sentence(context.subject(), {.answers = true});
}

/// Throws NotApplicable unless new inputs can be made and judged.
void require_new_inputs(const Context& context, const MeasuredSet& measured) {
  if (const std::string reason = unmet_need(context.subject(), {.answers = true}); !reason.empty())
    throw NotApplicable("a search does not apply: {}. 'deepassay map' works on any project",
                        reason);
  measured.require_domain();
}

Outcome explore(const Context& context, const MappedModel& mapped) {
  require_seeds(mapped);
  const SearchTools tools(mapped);
  const std::string& chosen = mapped.settings().searches[0];
  SearchRun explorer(
      mapped, tools,
      {chosen.starts_with("map-elites") ? chosen : "map-elites", {}, mapped.settings().budget});
  Context::announce("exploring with " + explorer.plan.search);
  explorer.execute();
  ExportedFailures exported = export_failures(mapped, explorer.failing_elites,
                                              context.options().out_folder / "exploration");
  MapResult result = map_result(mapped, &explorer);
  result.exported = std::move(exported);
  if (explorer.ending() == SearchEnd::interrupted)
    return {context.finish(std::move(result)), Exit::interrupted};
  finish_map(context, mapped, studied_outcomes(context, mapped.settings().set), result);
  return {context.finish(std::move(result))};
}

Outcome run_map(Context& context) {
  context.open(context.arguments().value("--instances") ? Purpose::training : Purpose::evaluation);
  const GenerationSettings settings = settings_for(context, map_options());
  const MeasuredSet measured = measure_set(context, settings);
  if (context.arguments().has("--explore")) {
    require_new_inputs(context, measured);
    return explore(context, {measured, context.studied_model()});
  }
  // Outcomes are stored with their instance, so a map needs no model that answers.
  const Outcomes studied = studied_outcomes(context, settings.set);
  const MappedSet mapped(measured, studied);
  MapResult result = map_result(mapped, nullptr);
  finish_map(context, mapped, studied, result);
  return {context.finish(std::move(result))};
}

/// A campaign stores instances, which tell a map more than it knew before.
bool has_more_instances(const Context& context) {
  const auto* earlier = context.earlier<MapResult>();
  if (earlier == nullptr) return false;
  const std::size_t set = read_set(context.section(section_name).find("set"), context.subject());
  return stored_instances(context, set) > earlier->instance_scores.size();
}

Outcome run_generate(Context& context) {
  context.open(Purpose::evaluation);
  const GenerationSettings settings = settings_for(context, generate_options());
  const MeasuredSet measured = measure_set(context, settings);
  require_new_inputs(context, measured);
  const std::optional<MapCell> target = measured.given_target();
  const MappedModel mapped(measured, context.studied_model());
  require_seeds(mapped);
  const Generator generator(mapped, target);
  ExportedFailures exported =
      export_failures(mapped, generator.failures(), context.options().out_folder / "generation");
  GenerationResult result = generation_result(generator);
  result.can_repair = capabilities_of(context.subject()).shows_network &&
                      context.subject().has_training_set && !context.project().file_saw_test_rows;
  result.exported = std::move(exported);
  return {context.finish(std::move(result)),
          generator.was_interrupted() ? Exit::interrupted : Exit::done};
}

/// A search uses up any budget that it gets. Unless the project sets one, it gets at most a tenth
/// of the run's, so that the trainings of the later steps keep the rest.
void limit_budget(const Context& context, double whole_budget, Arguments& arguments) {
  const Setting section = context.section(section_name);
  if (section.find("budget") != nullptr || section.find("evaluations") != nullptr) return;
  arguments.set("--budget", fmt::format("{:.3f}", std::clamp(whole_budget / 10, 0.001,
                                                             default_budget_seconds)));
}

Availabilities describe_generate(const Context& context) {
  const std::string reason = unmet_need(context.subject(), {.answers = true});
  return {{"generate", reason.empty()
                           ? Availability::yes("for images and texts; 'map' also takes tables")
                           : Availability::no(reason)}};
}

}  // namespace

void plan_map_tables(OutputPlan& plan) {
  for (const char* pattern : {"map/slice-*.csv", "map/doubtful-labels*.csv"})
    plan.add_matches(plan.outdated, pattern);
}

Method map_method() {
  return {
      .command = {.name = "map",
                  .help =
                      "Find where the model is clearly worse, and which test labels are doubtful",
                  .options = map_options(),
                  .run = run_map,
                  .results = {paged_kind<MapResult>("Where does the model fail?")},
                  .on_cluster = Command::OnCluster::one_task,
                  .plan_outputs =
                      [](const Arguments& /*arguments*/, OutputPlan& plan) {
                        plan.add_kind(paged_kind<MapResult>());
                        plan_map_tables(plan);
                      }},
      .step = Step{.cost = 20, .rank = 15, .is_outdated = has_more_instances}};
}

Method generate_method() {
  return {
      .command = {.name = "generate",
                  .help = "Make new inputs on which the model fails, where it is weak",
                  .options = generate_options(),
                  .run = run_generate,
                  .results = {paged_kind<GenerationResult>("What else makes it fail?")},
                  .on_cluster = Command::OnCluster::one_task},
      .section = section_name,
      .step = Step{.cost = 40, .rank = 30, .obstacle = unless_answering, .prepare = limit_budget},
      .describe = describe_generate};
}

}  // namespace deepassay::generation
