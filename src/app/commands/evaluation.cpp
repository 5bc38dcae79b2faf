#include "app/commands/evaluation.hpp"

#include <algorithm>
#include <map>

#include "core/parallel.hpp"
#include "core/registry.hpp"
#include "engine/engine.hpp"
#include "project/overrides.hpp"
#include "project/project.hpp"
#include "project/sets/split.hpp"
#include "project/sets/targets.hpp"
#include "report/numbers.hpp"

namespace deepassay::app {
namespace {

/// Models that agree in this take the same data, and their outputs mean the same.
std::string interface_of(const Graph& graph) {
  std::string text = final_function(graph) + to_text(output_shape(graph));
  for (const GraphInput& input : graph.inputs) text += to_text(input.shape);
  return text;
}

class ModelScorer {
 public:
  ModelScorer(const Context& context, const EvaluationRequest& request)
      : context_(context),
        file_(context.with_engine_copy(context.project_file())),
        request_(request) {
    if (file_.find("model") == nullptr) file_ = with_model(file_, request_for(request.files[0]));
    const Project project = open(file_);
    base_ = project.subject;
    warnings_ = project.warnings;
    get_named(base_.sets, request.set, "set");
    if (request.set == "train" && !base_.has_training_set)
      throw InputError("--set is train, but the project has no training set");
    if (const Setting& set = file_.at("data").at(request.set); may_be_seen(set))
      set.fail(
          "it is split off data that these models may have been trained on; name other data, or if "
          "they have not seen these rows, add 'unseen: true'");
    subjects_[interface_of(base_.graph)] = base_;
    // A model of another form is still judged on the project's task and by its loss.
    if (base_.task.is_classification()) set_text(file_, "task", "classification");
    set_text(entry_of(file_, "training"), "loss", base_.recipe.loss.name);
  }

  /// Loading may start a child process, so only the evaluations run side by side.
  void score(std::span<const Path> files, std::span<ScoredModelFile> scores) {
    std::vector<std::pair<ImportedModel, const Subject*>> models;
    for (const Path& file : files) models.push_back(load(file));
    const engine::Device& device = context_.device();
    for_each_index(files.size(), context_.options().workers(), [&](std::size_t index) {
      const auto& [model, subject] = models[index];
      const DataView rows = DataView::of(get_named(subject->sets, request_.set, "set").data);
      const Outcomes outcomes = engine::evaluate(
          {model.graph, model.weights, subject->task, subject->recipe.loss}, rows, device);
      scores[index] = {files[index], subject->metric.of(subject->task, rows.targets, outcomes),
                       Metric{"loss"}.of(subject->task, rows.targets, outcomes)};
    });
  }

  EvaluationResult empty_result() const {
    EvaluationResult result;
    result.set = request_.set;
    result.metric_label = base_.metric.label(base_.task);
    result.lower_is_better = base_.metric.type().lower_is_better;
    result.warnings = warnings_;
    return result;
  }

 private:
  Project open(Setting file) const {
    const CommonOptions& options = context_.options();
    return make_project(std::move(file), options.project_folder, Purpose::evaluation,
                        options.program_host());
  }

  ModelRequest request_for(const Path& file) const {
    return {request_.architecture.value_or(file),
            request_.architecture ? std::optional(file) : std::nullopt, request_.output,
            [this](const DeclaredInput& input) -> std::optional<Shape> {
              if (input.index >= base_.graph.inputs.size()) return std::nullopt;
              return base_.graph.inputs[input.index].shape;
            }};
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
  const EvaluationRequest& request_;
  Subject base_;
  Names warnings_;
  std::map<std::string, Subject> subjects_;
};

}  // namespace

void ScoredModelFile::declare(Fields& fields) {
  fields("file", file, "The model file");
  fields("metric", metric, "The project's metric");
  fields("loss", loss, "The project's loss");
}

void EvaluationResult::declare_fields(Fields& fields) {
  fields("output", output, "The metric file that was written");
  fields("set", set, "The set that the models were scored on");
  fields("metric_label", metric_label, "The metric as reports name it");
  fields("lower_is_better", lower_is_better, "Whether the metric is a loss or an error");
  fields("warnings", warnings, "Those of the project");
  fields("instances", instances, "One for each model");
}

report::Document EvaluationResult::document() const {
  report::Table table({"model", metric_label, "loss"});
  for (const ScoredModelFile& model : instances)
    table.add({model.file.string(), report::format_metric(model.metric),
               report::format_metric(model.loss)});
  return report::Document().add(table).say(
      fmt::format("Wrote {}, for 'deepassay stats'.", output.string()));
}

EvaluationResult evaluate_models(const Context& context, const EvaluationRequest& request) {
  ModelScorer scorer(context, request);
  EvaluationResult result = scorer.empty_result();
  const std::span files(request.files);
  result.instances.resize(files.size());
  // Only as many models as there are workers are in memory at once.
  const auto at_once = static_cast<std::size_t>(context.options().workers());
  for (std::size_t first = 0; first < files.size(); first += at_once) {
    scorer.score(files.subspan(first, std::min(at_once, files.size() - first)),
                 std::span(result.instances).subspan(first));
  }
  return result;
}

}  // namespace deepassay::app
