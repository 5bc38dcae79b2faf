#include "app/commands/evaluation.hpp"

#include <algorithm>
#include <map>

#include "core/folder.hpp"
#include "core/parallel.hpp"
#include "core/registry.hpp"
#include "engine/engine.hpp"
#include "project/overrides.hpp"
#include "project/project.hpp"
#include "project/sets/split.hpp"
#include "project/sets/targets.hpp"

namespace deepassay {
namespace {

/// Not the weights that lie beside a .json architecture.
bool is_model_file(const Path& file, bool weights_only) {
  const std::string ending = to_lower(file.extension().string());
  if (weights_only) return ending == ".h5" || ending == ".hdf5" || ending == ".safetensors";
  if (ending != ".h5" && ending != ".hdf5")
    return ending == ".keras" || ending == ".onnx" || ending == ".json";
  std::string stem = Path(file).replace_extension().string();
  if (stem.ends_with(".weights") || stem.ends_with("_weights")) stem.resize(stem.size() - 8);
  return !std::filesystem::exists(stem + ".json");
}

/// Models that agree in this take the same data, and their outputs mean the same.
std::string interface_of(const Graph& graph) {
  std::string text = final_function(graph) + to_text(output_shape(graph));
  for (const GraphInput& input : graph.inputs) text += to_text(input.shape);
  return text;
}

class ModelScorer {
 public:
  ModelScorer(Setting file, Path folder, const EvaluationRequest& request, const Path& first)
      : file_(std::move(file)), folder_(std::move(folder)), request_(request) {
    if (file_.find("model") == nullptr) file_ = with_model(file_, request_for(first));
    const Project project = make_project(file_, folder_, Purpose::evaluation, request.host);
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
  void score(std::span<const Path> files, Json& instances) {
    std::vector<std::pair<ImportedModel, const Subject*>> models;
    for (const Path& file : files) models.push_back(load(file));
    std::vector<Json> scores(files.size());
    for_each_index(files.size(), request_.workers, [&](std::size_t index) {
      const auto& [model, subject] = models[index];
      const DataView rows = DataView::of(get_named(subject->sets, request_.set, "set").data);
      const Outcomes outcomes = engine::evaluate(
          {model.graph, model.weights, subject->task, subject->recipe.loss}, rows, request_.device);
      scores[index] = {
          {"file", files[index].string()},
          {"metric", json_number(subject->metric.of(subject->task, rows.targets, outcomes))},
          {"loss", json_number(Metric{"loss"}.of(subject->task, rows.targets, outcomes))}};
    });
    for (Json& scored : scores) instances.push_back(std::move(scored));
  }

  Json describe(const Json& instances) const {
    return {{"set", request_.set},
            {"metric_label", base_.metric.label(base_.task)},
            {"lower_is_better", base_.metric.type().lower_is_better},
            {"warnings", warnings_},
            {"instances", instances}};
  }

 private:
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
      subjects_[interface] = naming_errors(file.string(), [&] {
        return make_project(with_model(file_, request), folder_, Purpose::evaluation, request_.host)
            .subject;
      });
    }
    return {std::move(model), &subjects_.at(interface)};
  }

  Setting file_;
  Path folder_;
  const EvaluationRequest& request_;
  Subject base_;
  Names warnings_;
  std::map<std::string, Subject> subjects_;
};

}  // namespace

std::vector<Path> EvaluationRequest::files() const {
  std::vector<Path> found;
  for (const Path& path : paths) {
    const std::size_t before = found.size();
    for (const Path& file : is_directory(path) ? list_folder(path) : std::vector{path}) {
      if (file == path || is_model_file(file, architecture.has_value())) found.push_back(file);
    }
    if (found.size() > before) continue;
    throw InputError("{}: holds no {} file", path.string(),
                     architecture ? ".h5 or .safetensors" : ".keras, .h5, .onnx or .json");
  }
  return found;
}

Json evaluate_models(const Setting& project_file, const Path& folder,
                     const EvaluationRequest& request) {
  const std::vector<Path> files = request.files();
  ModelScorer scorer(project_file, folder, request, files[0]);
  Json instances = Json::array();
  const auto at_once = static_cast<std::size_t>(request.workers);
  for (std::size_t first = 0; first < files.size(); first += at_once)
    scorer.score(std::span(files).subspan(first, std::min(at_once, files.size() - first)),
                 instances);
  return scorer.describe(instances);
}

}  // namespace deepassay
