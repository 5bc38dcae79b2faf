#include "methods/localization/method.hpp"

#include <fstream>

#include "core/input_files.hpp"
#include "core/not_applicable.hpp"
#include "core/outputs.hpp"
#include "formats/yaml.hpp"
#include "methods/localization/deepfault_tool.hpp"
#include "project/overrides.hpp"
#include "report/render.hpp"

namespace deepassay::localization {
namespace {

constexpr std::string_view section_name = "localization";
constexpr std::string_view runs_file_name = "localization_experiment.csv";

Options command_flags() {
  return {flag_option("--experiment", "", "Every formula and k on every class and pair of classes"),
          flag_option("--model", "FILE", "In place of the project's; repeat it for --experiment")
              .takes(Option::Count::repeated),
          flag_option("--data", "DIR", "In place of a project: MNIST's or CIFAR-10's folder"),
          flag_option("--csv", "", "Also write DeepFaultGr's experiment_results/")
              .excludes({"--experiment"}),
          flag_option("--dataset", "mnist|cifar10", "The same, naming its folder there")
              .one_of({"mnist", "cifar10"}),
          flag_option("--save-synthesized", "", "The same, with the synthesised inputs")
              .excludes({"--experiment"}),
          flag_option("--logfile", "FILE", "Append the settings and the results to it"),
          flag_option("--activation", "TEXT", "Ignored, as by that tool"),
          flag_option("--version", "", "Display program version information and exit")};
}

/// Returns the folder for the files of DeepFaultGr's tool, if a flag asks for them.
std::optional<Path> tool_folder(const Context& context) {
  const Arguments& given = context.arguments();
  if (!given.has("--csv") && !given.has("--save-synthesized") && !given.has("--dataset")) return {};
  return context.options().out_folder / "experiment_results";
}

/// DeepFault's tool names a model by the stem of its .json and .h5 files.
std::vector<Path> given_models(const Arguments& arguments) {
  std::vector<Path> models = arguments.paths("--model");
  if (models.size() > 1 && !arguments.has("--experiment"))
    throw InputError("--model is given {} times; only --experiment takes several", models.size());
  for (Path& model : models) {
    if (const Path described = model.string() + ".json";
        !is_regular_file(model) && exists(described))
      model = described;
    if (!exists(model))
      throw InputError("--model: there is no file {0}, nor {0}.json", model.string());
    protect_input(model);
  }
  return models;
}

/// Opens the project with model `index` of --model, or with its own. With --data there is no
/// project file: the data set's own files are read, and scaled as the tool scales them.
void open_with_model(Context& context, std::span<const Path> models, std::size_t index) {
  const Arguments& given = context.arguments();
  const std::optional<Path> data = given.path("--data");
  const bool has_project = given.has("--project") || context.has_project_file();
  if (models.empty()) {
    if (data || (!has_project && given.has("--dataset")))
      throw InputError("without a project file, name a model with --model");
    context.open(Purpose::evaluation);
    return;
  }
  if (!data && !has_project) {
    throw InputError(
        "there is no project file, and data are never downloaded; name a folder of MNIST's idx "
        "files or CIFAR-10's binary batches with --data, or run 'deepassay init'");
  }
  const Setting file =
      data ? parse_yaml(fmt::format("{{data: {{test: {}}}, preprocess: [{{divide: 255}}]}}",
                                    yaml_string(absolute(*data).string())),
                        "--data")
           : context.project_file();
  context.open(with_model(context.with_engine_copy(file), {models[index]}), Purpose::evaluation);
}

NeuronAnalysis analyse(const Context& context) {
  if (const std::string unmet = unmet_need(context.subject(), {.model = true}); !unmet.empty())
    throw NotApplicable("'localize' does not apply: {}; try 'deepassay map'", unmet);
  const bool is_experiment = context.arguments().has("--experiment");
  LocalizationSettings settings =
      read_settings(context.section(section_name, section_options()), context.subject(),
                    context.options().conventions(), is_experiment);
  if (is_experiment) settings = experiment_settings(settings, context.subject());
  return {context.subject(), context.studied_model(counted_layers(context.subject().graph)),
          settings, context.options().workers()};
}

std::string network_name(const Project& project) {
  if (!project.imported) return "model";
  const Setting& model = project.file.at("model");
  return Path((model.is_map() ? model.at("file") : model).text()).stem().string();
}

/// A log is only appended to, so it may be a user's file. Appending would damage any other file.
void require_log(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  std::error_code ignored;
  if (is_input(path) || is_directory(path, ignored) ||
      (is_regular_file(path, ignored) && std::find(std::istreambuf_iterator<char>(file), {},
                                                   '\0') != std::istreambuf_iterator<char>()))
    throw InputError("{}: is also read, or is no text file; write the log to another",
                     path.string());
}

/// Appends the result to the log, if one is wanted. The result survives a failure to write the log.
Outcome logged(const Context& context, const std::shared_ptr<const ProjectResult>& result,
               const Json& settings) {
  std::optional<Path> path = context.arguments().path("--logfile");
  if (const auto folder = tool_folder(context); folder && !path) path = *folder / "result.log";
  if (!path) return {result};
  require_log(*path);
  std::error_code ignored;
  if (path->has_parent_path()) create_directories(path->parent_path(), ignored);
  std::ofstream log(*path, std::ios::app);
  log << fmt::format("Settings: {}\nSeed: {}\n{}Seconds: {:.2f}\n\n", to_text(settings),
                     result->subject.seed, report::render_terminal(result->document()),
                     result->timing.seconds)
      << std::flush;
  if (log) return {result};
  return {result, Exit::unfinished,
          fmt::format("error: {}: the log cannot be written", path->string())};
}

Outcome localize_faults(const Context& context) {
  const NeuronAnalysis analysis = analyse(context);
  const std::vector<RankedFocus> ranked = find_suspects(analysis);
  const std::vector<NewInput> failures = stored_failures(ranked);
  LocalizationResult result = localization_result(analysis, ranked);
  result.saved_failures = failures.size();
  result.saved = save_failures(context.project(), analysis.settings.set, analysis.spaces, failures,
                               context.options().out_folder / "localization");
  result.csv_folder = tool_folder(context);
  if (result.csv_folder) {
    export_suspects(
        analysis, ranked,
        {*result.csv_folder, context.arguments().value("--dataset").value_or("data"),
         network_name(context.project()), context.arguments().has("--save-synthesized")});
  }
  return logged(context, context.finish(result), write_json(result.settings));
}

/// `context` is open with the first model, which the result's `subject` describes.
Outcome compare_granularities(const Context& context, std::span<const Path> models) {
  ExperimentResult result;
  std::string runs(runs_header);
  const auto add_network = [&](const Context& own) {
    const NeuronAnalysis analysis = analyse(own);
    const std::vector<RunSeries> all = run_experiment(analysis);
    const std::string name = network_name(own.project());
    if (result.networks.empty()) result.settings = analysis.used_settings();
    result.networks.push_back(summarize_network(name, analysis, all));
    for (const SeriesSummary& series : result.networks.back().series)
      result.runs += series.classes.runs + series.pairs.runs;
    runs += runs_csv(name, analysis, all);
  };
  add_network(context);
  for (std::size_t index = 1; index < models.size(); ++index) {
    Context other = context.with(context.arguments());
    open_with_model(other, models, index);
    add_network(other);
  }
  result.runs_file = context.options().out_folder / runs_file_name;
  write_output(result.runs_file, runs);
  result.tests = compare_kinds_of_error(result.networks);
  return logged(context, context.finish(result), write_json(result.settings));
}

Outcome run_localize(Context& context) {
  const Arguments& arguments = context.arguments();
  const std::vector<Path> models = given_models(arguments);
  if (const std::optional<Path> log = arguments.path("--logfile")) require_log(*log);
  open_with_model(context, models, 0);
  return arguments.has("--experiment") ? compare_granularities(context, models)
                                       : localize_faults(context);
}

void plan_localize(const Arguments& arguments, OutputPlan& plan) {
  const bool is_experiment = arguments.has("--experiment");
  plan.add_kind(is_experiment ? paged_kind<ExperimentResult>() : paged_kind<LocalizationResult>());
  if (is_experiment) plan.add(runs_file_name);
}

std::string without_model(const Context& context) {
  return unmet_need_sentence(context.subject(), {.model = true});
}

Availabilities describe_localize(const Context& context) {
  return {{"localize", without_model(context).empty()
                           ? Availability::yes("the neurons that are to blame")
                           : Availability::no("it needs a neural network")}};
}

}  // namespace

Method method() {
  return {.command = {.name = "localize",
                      .help = "Find out which neurons are to blame for the model's errors",
                      .options = section_options() + command_flags(),
                      .run = run_localize,
                      .results = {paged_kind<LocalizationResult>("Which neurons are to blame?"),
                                  paged_kind<ExperimentResult>()},
                      .on_cluster = Command::OnCluster::one_task,
                      .plan_outputs = plan_localize,
                      .translate = translate_deepfault_flags,
                      .footer = "DeepFaultGr's spellings, such as -C, -MC, -A and -SN, work too."},
          .section = std::string(section_name),
          .step = Step{.cost = 10, .rank = 50, .obstacle = without_model},
          .describe = describe_localize};
}

}  // namespace deepassay::localization
