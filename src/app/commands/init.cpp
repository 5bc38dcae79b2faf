// `init`: writes a project file, or updates one and keeps what the user added to it.
#include "app/commands/commands.hpp"
#include "app/commands/model_options.hpp"
#include "formats/bytes.hpp"
#include "formats/yaml.hpp"
#include "project/init/draft.hpp"
#include "project/init/from_script.hpp"
#include "project/init/project_update.hpp"
#include "project/init/starter.hpp"
#include "project/program/survey.hpp"

namespace deepassay::app {
namespace {

enum class ScriptRoute : std::uint8_t { engine, program };
Names enum_names(ScriptRoute) { return {"engine", "program"}; }

struct RecordedScript {
  ScriptRoute route = ScriptRoute::program;
  SurveySummary survey;
  Names obstacles;
  std::optional<CopyCheck> check;
};

struct InitResult : Result {
  Path project;
  Names guesses;
  std::optional<RecordedScript> script;

  // The fields below are only printed. `purpose` ends the first sentence, as in ", for regression".
  std::string purpose;
  /// Says what became of the earlier file.
  std::string earlier_file;
  std::string script_name;
  std::string advice;

  std::string kind() const override { return "init"; }

  void declare_fields(Fields& fields) override {
    fields("project", project, "The file that was written");
    fields("guesses", guesses, "What the user should check");
    RecordedScript* recorded = fields.group("route", script);
    if (recorded == nullptr) return;
    fields("route", recorded->route, "From a script only, like all that follow: what retrains it");
    fields("framework", recorded->survey.framework, "The framework that the script uses");
    fields("rows", recorded->survey.rows, "The size of each set that was recorded");
    fields("not_carried_over", recorded->obstacles,
           "Why the engine cannot stand in for the script");
    fields("check", recorded->check,
           "How far the engine is from the script, if they were compared");
    fields("faults", recorded->survey.faults, "The faults that were seen in the script's own run");
  }

  report::Document document() const override {
    report::Document document;
    document.say(fmt::format("Wrote {}{}.", project.string(), purpose));
    if (!earlier_file.empty()) document.say(earlier_file);
    if (script) describe_script(*script, document);
    for (const std::string& guess : guesses)
      document.say((script ? "Note: " : "  - Check: ") + guess + ".");
    for (const SeenFault& fault : script ? script->survey.faults : std::vector<SeenFault>())
      document.say("Fault: " + fault.describe());
    return document.say(advice);
  }

  void describe_script(const RecordedScript& recorded, report::Document& document) const {
    Names sets;
    for (const auto& [name, rows] : recorded.survey.rows)
      sets.push_back(fmt::format("{} ({})", name, count_of(rows, "row")));
    document.say(fmt::format("Check that these are the sets that you mean: {}.", join_words(sets)));
    if (recorded.route == ScriptRoute::program || !recorded.check ||
        !recorded.check->final_scores) {
      document.say(fmt::format(
          "Each training will run {} itself.{}", script_name,
          recorded.obstacles.empty() ? "" : " deepassay's faster engine cannot stand in for it:"));
      for (const std::string& obstacle : recorded.obstacles) document.say("  - " + obstacle);
      return;
    }
    document.say(
        fmt::format("Retraining will use deepassay's faster engine, which repeats the first {} of "
                    "{} and ends where it does:",
                    count_of(recorded.check->steps, "step"), script_name));
    for (const auto& score : *recorded.check->final_scores) {
      document.say(fmt::format(
          "  - test {}: the script has {:.3g}, and the engine's range is {:.3g} to {:.3g}",
          score.label, score.script, score.lowest, score.highest));
    }
  }
};

/// Paths in the file are relative to its folder, so the folder must exist before they are checked.
Path make_folder_of(const Path& file) {
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  require_folder(folder, "--project");
  std::filesystem::create_directories(folder);
  return folder;
}

InitResult init_from_script(const Context& context, const ScriptRequest& request) {
  InitResult result;
  result.project = context.options().project_file;
  const Path folder = absolute(make_folder_of(result.project));
  const EarlierProjectFile file(result.project);
  const std::string text = file.with_script(
      "# The script is read again whenever it changes, or anything that it reads does.\n" +
      to_yaml(script_sections(request, folder, file.content())));
  const EngineCopy copy = context.engine_copy(
      parse_yaml(text, request.is_module ? "--from-module" : "--from-script").at("program"));
  result.earlier_file = file.replace(text);
  const SurveySummary survey = summarize_survey(*copy.program);
  result.guesses = survey.notes;
  result.script = {copy.is_usable() ? ScriptRoute::engine : ScriptRoute::program, survey,
                   copy.obstacles, copy.check};
  result.script_name = copy.program->name();
  result.purpose = ", which tests " + result.script_name;
  result.advice = "Next, try 'deepassay diagnose', 'deepassay check' and 'deepassay run'.";
  return result;
}

std::optional<ScriptRequest> script_request(const Arguments& arguments) {
  const std::optional<std::string> module = arguments.value("--from-module");
  const std::optional<Path> script = module ? Path(*module) : arguments.path("--from-script");
  if (script) {
    return ScriptRequest{.script = *script,
                         .arguments = arguments.passed_on,
                         .python = arguments.value("--python"),
                         .as_program = arguments.has("--as-program"),
                         .is_module = module.has_value()};
  }
  for (const char* flag : {"--python", "--as-program"}) {
    if (arguments.has(flag)) throw InputError("{} requires --from-script or --from-module", flag);
  }
  return std::nullopt;
}

std::map<std::string, std::string> data_keys(const Arguments& arguments) {
  std::map<std::string, std::string> keys;
  for (const std::string key : {"drop", "ids", "categories"}) {
    if (arguments.has("--" + key)) keys[key] = starter::list_value(arguments.values("--" + key));
  }
  for (const std::string& given : arguments.values("--data-key")) {
    const std::size_t sign = given.find('=');
    if (sign == 0 || sign == std::string::npos)
      throw InputError("--data-key: {} is not KEY=VALUE, as in take=5000", quote(given));
    const std::string value = given.substr(sign + 1);
    const bool is_collection = value.starts_with('[') || value.starts_with('{');
    keys[given.substr(0, sign)] = is_collection || parse_number(value) ? value : yaml_string(value);
  }
  return keys;
}

StarterRequest starter_request(const Context& context) {
  const Arguments& arguments = context.arguments();
  StarterRequest request{
      .train = {arguments.path("--train").value_or(""), arguments.path("--train-labels")},
      .test = {arguments.path("--test").value_or(""), arguments.path("--test-labels")},
      .label = arguments.value("--label"),
      .inputs = arguments.values("--inputs"),
      .text = arguments.value("--text"),
      .files = arguments.value("--files"),
      .vocabulary = arguments.path("--vocabulary"),
      .missing = arguments.value("--missing"),
      .id_order = arguments.value("--encode-ids"),
      .task = arguments.value("--task"),
      .data_keys = data_keys(arguments),
      .classes = arguments.values("--classes"),
      .model = arguments.path("model"),
      .weights = arguments.path("--weights"),
      .output = arguments.value("--model-output"),
      .fine_tune = arguments.has("--fine-tune"),
      .constants = model_constants(arguments),
      .host = context.options().program_host()};
  if (arguments.value("--split")) request.split = arguments.setting("--split").fraction();
  const Setting size = arguments.setting("--size");
  for (const Setting& length : size.items()) request.size.push_back(length.integer(1));
  if (!request.size.empty() && request.size.size() != 2)
    size.fail("give ROWS,COLUMNS, as in 28,28");
  const bool has_test = !request.test.inputs.empty();
  const bool wants_data = request.model || has_test || request.label || request.text ||
                          request.files || request.task || request.missing ||
                          !request.inputs.empty() || !request.size.empty() ||
                          !request.data_keys.empty() || !request.classes.empty();
  if (!wants_data || !request.train.inputs.empty()) return request;
  if (!request.model || !has_test)
    throw InputError("For init with data, --train, or a model and --test, is required; see --help");
  request.test_only = true;
  request.train = request.test;
  return request;
}

StarterProject fit_to_data(const StarterRequest& request, const Path& file) {
  const Path folder = make_folder_of(file);
  try {
    return starter_project(request, folder);
  } catch (const UnfinishedProject& unfinished) {
    const Path draft = write_draft(file, unfinished.text());
    throw InputError(
        "{}\nThe project so far is in {}. Make that change there, try it with 'deepassay "
        "check --project {}', and rename the file to {}.\nThe draft has no guesses of scaling or "
        "column order. For those, run 'init' again with the change as a flag, such as --drop "
        "COLUMN or --data-key KEY=VALUE",
        unfinished.what(), draft.string(), draft.string(), file.filename().string());
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    // The hint is for faults of the data whose message quotes a key or a column.
    if (request.model && message.starts_with(request.model->string() + ":")) throw;
    if (message.find('\'') == std::string_view::npos) throw;
    throw InputError(
        "{}\nWith init, a set's keys are flags, such as --label, --train-labels, --drop and "
        "--missing. Give any other as --data-key KEY=VALUE",
        message);
  }
}

InitResult init_from_data(const StarterRequest& request, const Path& file) {
  const bool has_data = !request.train.inputs.empty();
  const StarterProject project =
      has_data ? fit_to_data(request, file) : StarterProject{template_project()};
  const EarlierProjectFile earlier(file);
  InitResult result;
  result.project = file;
  result.guesses = project.guesses;
  result.purpose = has_data ? ", for " + project.task : "";
  result.earlier_file = earlier.replace(earlier.with_subject(project.text));
  result.advice = request.model ? "Next, try"
                                : fmt::format("Put your own model{} in it, then try",
                                              has_data ? "" : " and data");
  result.advice += request.test_only
                       ? " 'deepassay check' and 'deepassay mutate --quick'."
                       : " 'deepassay check', 'deepassay train' and 'deepassay mutate --dry-run'.";
  return result;
}

Outcome init(Context& context) {
  const StarterRequest request = starter_request(context);
  const std::optional<ScriptRequest> script = script_request(context.arguments());
  const Path& file = context.options().project_file;
  if (exists(file) && !context.arguments().has("--force")) {
    throw InputError("{}: exists already; choose another with --project, or update it with --force",
                     file.string());
  }
  return {std::make_shared<InitResult>(script ? init_from_script(context, *script)
                                              : init_from_data(request, file))};
}

Options init_options() {
  using Count = Option::Count;
  return {
      flag_option(
          "--train", "PATH",
          "Training data: npz, HDF5, CSV, Parquet, JSON lines, a folder, or npy or idx inputs"),
      flag_option("--test", "PATH", "Test data; with a model, enough for 'mutate --quick'"),
      flag_option("--split", "FRACTION", "Without --test, the fraction to split off for it [0.2]")
          .excludes({"--test"})
          .needs({"--train"}),
      flag_option("--train-labels", "FILE", "Training labels, if in a file of their own")
          .needs({"--train"}),
      flag_option("--test-labels", "FILE", "Test labels, if in a file of their own")
          .needs({"--test"}),
      flag_option("--label", "NAME",
                  "The table's column (also by index from 0) or the archive's array to predict"),
      flag_option("--inputs", "NAME,...", "The columns or arrays that go into the model")
          .takes(Count::commas),
      flag_option("--encode-ids", "sorted|appearance",
                  "Numbers the values of the --inputs columns from 0, in this order")
          .one_of({"sorted", "appearance"})
          .needs({"--inputs"}),
      flag_option("--missing", "drop|mean", "What becomes of a table's blanks")
          .one_of({"drop", "mean"}),
      flag_option("--drop", "COLUMN,...", "The table's columns to leave out").takes(Count::commas),
      flag_option("--categories", "COLUMN,...",
                  "The table's columns of categories, beside those of words")
          .takes(Count::commas),
      flag_option("--ids", "COLUMN,...", "The table's columns of ids that the model takes")
          .takes(Count::commas),
      flag_option("--data-key", "KEY=VALUE",
                  "Any other key for the sets, as in take=5000 or 'ignore=[txt]'")
          .takes(Count::repeated),
      flag_option("--classes", "LABEL,...", "The labels in the order of the model's outputs")
          .takes(Count::commas),
      flag_option("--text", "COLUMN", "The table's column of texts"),
      flag_option("--vocabulary", "FILE", "The words and ids that the model was trained with")
          .needs({"--text"}),
      flag_option("--files", "COLUMN", "The table's column that names or holds images or clips"),
      flag_option("--size", "ROWS,COLUMNS", "For images in files of their own [the model's]")
          .takes(Count::commas),
      flag_option("--task", "NAME",
                  "Overrides the guess from the labels: classification, regression, multilabel, "
                  "segmentation or forecast")
          .one_of({"classification", "regression", "multilabel", "segmentation", "forecast"}),
      flag_option("--fine-tune", "", "Training starts from the model file's weights")
          .needs({"model", "--train"}),
      flag_option("--from-script", "FILE",
                  "Run this training script or notebook and record it; its arguments follow --")
          .excludes({"model", "--train", "--test"}),
      flag_option("--from-module", "NAME", "The same for a module that you run with 'python -m'")
          .excludes({"model", "--train", "--test", "--from-script"}),
      flag_option("--python", "PATH", "The Python that runs it [the one on the PATH]"),
      flag_option("--as-program", "", "Have the script itself run for each training"),
      flag_option("--force", "", "Update an existing project file, and keep its other sections")};
}

}  // namespace

Command init_command() {
  return {"init",
          "Write a project file for your model and data, or your training script",
          model_options(false) + init_options(),
          init,
          {result_kind<InitResult>()}};
}

}  // namespace deepassay::app
