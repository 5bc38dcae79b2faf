#include "methods/generation/method.hpp"

#include <algorithm>

#include "core/not_applicable.hpp"
#include "methods/generation/summarise.hpp"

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
  return read_settings(arguments.override_keys(std::move(section), options), context.subject(),
                       context.options().project_folder);
}

MeasuredSet measure_set(const Context& context, const GenerationSettings& settings) {
  return MeasuredSet({context.project(), settings, context.store(), context.options().workers(),
                      Context::announce});
}

/// A program's outcomes are stored with its instance, so its map needs no model that answers.
MapResult map_of_set(const Context& context, const MeasuredSet& measured) {
  const Subject& subject = context.subject();
  if (capabilities_of(subject).gives_model)
    return map_result(MappedModel(measured, context.studied_model()), nullptr);
  const Job job = studied_job(subject);
  Outcomes outcomes;
  context.runner().run(subject, {&job, 1}, "training", [&](std::size_t, const Instance& instance) {
    if (instance.status != Instance::Status::trained) {
      throw RunError("the model {} in training ({}); see 'deepassay train'",
                     enum_name(instance.status), instance.reason);
    }
    outcomes = instance.outcomes.at(measured.context.settings.set);
  });
  MapResult result = map_result(MappedSet(measured, outcomes), nullptr);
  if (!capabilities_of(subject).answers_inputs) result.suggested_targets.clear();
  return result;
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
  return {context.finish(std::move(result)),
          explorer.ending() == SearchEnd::interrupted ? Exit::interrupted : Exit::done};
}

Outcome run_map(Context& context) {
  context.open(Purpose::evaluation);
  const GenerationSettings settings = settings_for(context, map_options());
  const MeasuredSet measured = measure_set(context, settings);
  if (!context.arguments().has("--explore")) return {context.finish(map_of_set(context, measured))};
  require_new_inputs(context, measured);
  return explore(context, {measured, context.studied_model()});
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

Method map_method() {
  return {.command = {.name = "map",
                      .help = "Show where the test set is thin, and where the model fails",
                      .options = map_options(),
                      .run = run_map,
                      .results = {paged_kind<MapResult>("Where does the model fail?")},
                      .on_cluster = Command::OnCluster::one_task},
          .step = Step{.cost = 20, .rank = 40}};
}

Method generate_method() {
  return {
      .command = {.name = "generate",
                  .help = "Fill a cell of that map with new inputs on which the model fails",
                  .options = generate_options(),
                  .run = run_generate,
                  .results = {paged_kind<GenerationResult>("What else makes it fail?")},
                  .on_cluster = Command::OnCluster::one_task},
      .section = section_name,
      .step = Step{.cost = 40, .rank = 30, .obstacle = unless_answering, .prepare = limit_budget},
      .describe = describe_generate};
}

}  // namespace deepassay::generation
