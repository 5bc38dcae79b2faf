// `evaluate`: scores models that were trained elsewhere, with the project's data, preprocessing and
// metric.
#include "app/commands/commands.hpp"
#include "app/unrecorded_outputs.hpp"
#include "core/folder.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "core/parallel.hpp"
#include "core/registry.hpp"
#include "engine/engine.hpp"
#include "formats/csv_output.hpp"
#include "project/overrides.hpp"
#include "project/sections/model_section.hpp"
#include "project/sets/split.hpp"
#include "project/sets/targets.hpp"
#include "report/numbers.hpp"

namespace deepassay::app {
namespace {

struct ScoredModelFile {
  Path file;
  double metric = 0;
  double loss = 0;

  void declare(Fields& fields) {
    fields("file", file, "The model file");
    fields("metric", metric, "The project's metric");
    fields("loss", loss, "The project's loss");
  }
};

struct EvaluationResult : Result {
  Path output;
  std::string set;
  std::string metric_label;
  bool lower_is_better = false;
  Names warnings;
  std::vector<ScoredModelFile> instances;

  std::string kind() const override { return "evaluation"; }
  void declare_fields(Fields& fields) override {
    fields("output", output, "The metric file that was written");
    fields("set", set, "The set that the models were scored on");
    fields("metric_label", metric_label, "The metric as reports name it");
    fields("lower_is_better", lower_is_better, "Whether the metric is a loss or an error");
    fields("warnings", warnings, "Those of the project");
    fields("instances", instances, "One for each model");
  }
  report::Document document() const override {
    report::Table table({"model", metric_label, "loss"});
    for (const ScoredModelFile& model : instances)
      table.add({model.file.string(), report::format_metric(model.metric),
                 report::format_metric(model.loss)});
    return report::Document().add(table).say(
        fmt::format("Wrote {}, for 'deepassay stats'.", output.string()));
  }
};

/// Models with equal interface strings take the same data, and their outputs mean the same.
std::string interface_of(const Graph& graph) {
  std::string text = final_function(graph) + to_text(output_shape(graph));
  for (const GraphInput& input : graph.inputs) text += to_text(input.shape);
  return text;
}

class ModelScorer {
 public:
  /// The `first` model is used as the project's model if the project names none.
  ModelScorer(const Context& context, const Path& first, EvaluationResult& result)
      : context_(context),
        file_(context.with_engine_copy(context.project_file())),
        result_(result) {
    if (file_.find("model") == nullptr) file_ = with_model(file_, request_for(first));
    const Project project = open(file_);
    base_ = project.subject;
    result.warnings = project.warnings;
    result.metric_label = base_.metric.label(base_.task);
    result.lower_is_better = base_.metric.type().lower_is_better;
    get_named(base_.sets, result.set, "set");
    if (result.set == "train" && !base_.has_training_set)
      throw InputError("--set is train, but the project has no training set");
    if (const Setting& set = file_.at("data").at(result.set); may_be_seen(set))
      set.fail(
          "it is split off data that these models may have been trained on; name other data, or if "
          "they have not seen these rows, add 'unseen: true'");
    subjects_[interface_of(base_.graph)] = base_;
    // A model of another form is still judged on the project's task and by its loss.
    if (base_.task.is_classification() || base_.task.is_multilabel)
      set_text(file_, "task", enum_name(base_.task.kind()));
    set_text(entry_of(file_, "training"), "loss", base_.recipe.loss.name);
  }

  /// Loading may start a child process, so only the evaluations run side by side.
  void score(std::span<const Path> files) {
    std::vector<std::pair<ImportedModel, const Subject*>> models;
    for (const Path& file : files) models.push_back(load(file));
    const engine::Device& device = context_.device();
    result_.instances.resize(result_.instances.size() + files.size());
    const std::span scores = std::span(result_.instances).last(files.size());
    for_each_index(files.size(), context_.options().workers(), [&](std::size_t index) {
      const auto& [model, subject] = models[index];
      const DataView rows = DataView::of(get_named(subject->sets, result_.set, "set").data);
      const Outcomes outcomes = engine::evaluate(
          {model.graph, model.weights, subject->task, subject->recipe.loss}, rows, device);
      scores[index] = {files[index], subject->metric.of(subject->task, rows.targets, outcomes),
                       Metric{"loss"}.of(subject->task, rows.targets, outcomes)};
    });
  }

 private:
  Project open(Setting file) const {
    const CommonOptions& options = context_.options();
    return make_project(std::move(file), options.project_folder, Purpose::evaluation,
                        options.program_host());
  }

  ModelRequest request_for(const Path& file) const {
    const std::optional<Path> architecture = context_.arguments().path("--architecture");
    const Setting* own = file_.find("model");
    return {architecture.value_or(file), architecture ? std::optional(file) : std::nullopt,
            context_.arguments().value("--model-output"),
            [this](const DeclaredInput& input) -> std::optional<Shape> {
              if (input.index >= base_.graph.inputs.size()) return std::nullopt;
              return base_.graph.inputs[input.index].shape;
            },
            own != nullptr ? read_constants(*own) : std::map<std::string, double>()};
  }

  std::pair<ImportedModel, const Subject*> load(const Path& file) {
    const ModelRequest request = request_for(file);
    ImportedModel model = load_model(request);
    const std::string interface = interface_of(model.graph);
    if (!subjects_.contains(interface)) {
      subjects_[interface] =
          naming_errors(file.string(), [&] { return open(with_model(file_, request)).subject; });
    }
    return {std::move(model), &subjects_.at(interface)};
  }

  const Context& context_;
  Setting file_;
  EvaluationResult& result_;
  Subject base_;
  std::map<std::string, Subject> subjects_;
};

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
  // A mistyped flag may name another of our files, such as a model, which must not be replaced.
  const Path file = metric_file(arguments, plan.folder);
  if (start_of(file).starts_with(evaluation_header)) plan.outdated.push_back(file);
}

Outcome evaluate(Context& context) {
  const Arguments& arguments = context.arguments();
  const std::vector<Path> files =
      model_files(arguments.paths("models"), arguments.has("--architecture"));
  const Path target = metric_file(arguments, context.options().out_folder);
  require_other_file(target, files);
  require_other_file(target, {context.options().project_file});
  if (to_lower(target.extension().string()) != ".csv")
    throw InputError("--output is {}, but a CSV file is written; end it in .csv", target.string());
  // An unrecorded table may equal the one about to be written, which is known only at the end.
  if (!is_unrecorded_like(target, evaluation_header) || is_input(target))
    require_replaceable(target);

  const auto result = std::make_shared<EvaluationResult>();
  result->output = target;
  result->set = arguments.value("--set").value_or("test");
  ModelScorer scorer(context, files[0], *result);
  // Only as many models as there are workers are in memory at once.
  const auto at_once = static_cast<std::size_t>(context.options().workers());
  for (std::size_t first = 0; first < files.size(); first += at_once)
    scorer.score(std::span(files).subspan(first, std::min(at_once, files.size() - first)));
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
