#include "app/commands/commands.hpp"
#include "app/commands/evaluation.hpp"
#include "app/unrecorded_outputs.hpp"
#include "core/folder.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "formats/csv_output.hpp"

namespace deepassay::app {
namespace {

/// The weights that lie beside a .json architecture are no model of their own.
bool is_model_file(const Path& file, bool weights_only) {
  const std::string ending = to_lower(file.extension().string());
  if (weights_only) return ending == ".h5" || ending == ".hdf5" || ending == ".safetensors";
  if (ending != ".h5" && ending != ".hdf5")
    return ending == ".keras" || ending == ".onnx" || ending == ".json";
  std::string stem = Path(file).replace_extension().string();
  if (stem.ends_with(".weights") || stem.ends_with("_weights")) stem.resize(stem.size() - 8);
  return !std::filesystem::exists(stem + ".json");
}

std::vector<Path> model_files(const std::vector<Path>& paths, bool weights_only) {
  std::vector<Path> found;
  for (const Path& path : paths) {
    const std::size_t before = found.size();
    for (const Path& file : is_directory(path) ? list_folder(path) : std::vector{path}) {
      if (file == path || is_model_file(file, weights_only)) found.push_back(file);
    }
    if (found.size() > before) continue;
    throw InputError("{}: holds no {} file", path.string(),
                     weights_only ? ".h5 or .safetensors" : ".keras, .h5, .onnx or .json");
  }
  return found;
}

Path metric_file(const Arguments& arguments, const Path& out) {
  return arguments.path("--output").value_or(out / "metrics.csv");
}

void plan_evaluation(const Arguments& arguments, OutputPlan& plan) {
  plan.uses_folder = true;
  // A mistyped flag may name a file of ours that is no such result, such as a model.
  const Path file = metric_file(arguments, plan.folder);
  if (start_of(file).starts_with(evaluation_header)) plan.outdated.push_back(file);
}

Outcome evaluate(Context& context) {
  const Arguments& arguments = context.arguments();
  const std::optional<Path> architecture = arguments.path("--architecture");
  const EvaluationRequest request{model_files(arguments.paths("models"), architecture.has_value()),
                                  architecture, arguments.value("--model-output"),
                                  arguments.value("--set").value_or("test")};
  const Path target = metric_file(arguments, context.options().out_folder);
  require_other_file(target, request.files);
  require_other_file(target, {context.options().project_file});
  if (to_lower(target.extension().string()) != ".csv")
    throw InputError("--output is {}, but a CSV file is written; end it in .csv", target.string());
  // An unrecorded table may be the very one that is made again, which shows only at the end.
  if (!is_unrecorded_like(target, evaluation_header) || is_input(target))
    require_replaceable(target);

  const auto result = std::make_shared<EvaluationResult>(evaluate_models(context, request));
  result->output = target;
  print_warnings(result->warnings);
  std::string table(evaluation_header);
  for (const ScoredModelFile& model : result->instances) {
    table += fmt::format("{},{},{},{}\n", csv_text(model.file), csv_number(model.loss),
                         csv_number(model.metric), result->lower_is_better ? "lower" : "higher");
  }
  require_inputs_unchanged();
  write_output(target, table);
  return {result};
}

}  // namespace

Command evaluate_command() {
  return {
      .name = "evaluate",
      .help = "Write a metric file for models that were trained elsewhere",
      .options = {flag_option("models", "PATH ...", "A folder of model files, or the files")
                      .takes(Option::Count::many)
                      .required(),
                  flag_option("--output", "FILE.csv",
                              "The metric file [metrics.csv in the output folder]"),
                  flag_option("--set", "NAME", "The project's set to score them on [test]"),
                  flag_option("--architecture", "FILE.json", "For files that hold only weights"),
                  flag_option("--model-output", "NAME",
                              "Of several outputs, the one to use [the first]")},
      .run = evaluate,
      .results = {result_kind<EvaluationResult>()},
      .plan_outputs = plan_evaluation};
}

}  // namespace deepassay::app
