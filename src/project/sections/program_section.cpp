#include "project/sections/program_section.hpp"

#include <algorithm>

#include "formats/json_file.hpp"
#include "project/program/survey.hpp"
#include "project/sets/labels.hpp"
#include "project/sets/structured.hpp"
#include "project/sets/targets.hpp"

namespace deepassay {
namespace {

void put(Setting& section, const std::string& key, const Json& value, const std::string& origin) {
  std::erase_if(section.children, [&](const Setting& entry) { return entry.name == key; });
  section.kind = Setting::Kind::map;
  section.children.push_back(to_setting(value, fmt::format("{}: {}", origin, key)));
  section.children.back().name = key;
}

void refuse(const Setting& file, const Names& keys, std::string_view reason) {
  for (const std::string& key : keys) {
    if (const Setting* given = file.find(key)) given->fail("{}; remove it", reason);
  }
}

void require_program_sections(const Setting& file) {
  refuse(file, {"model"}, "'program' is set too, and a project has one of them");
  refuse(file, {"augment"}, "a program augments its data itself");
}

void fill_in_survey(Setting& file, Program& program) {
  const Json& found = program.description;
  const std::string origin = program.name();
  put(file, "training", found.at("training"), origin);
  fill_in_task(file, found, origin);
  if (file.find("classes") == nullptr && found.contains("classes"))
    put(file, "classes", found.at("classes"), origin);
  if (const Setting* data = file.find("data"); data != nullptr && data->find("test") != nullptr)
    program.description.erase("hold_out");
  if (found.contains("hold_out")) program.description.update(Json(found.at("hold_out")));
  program.recorded_sets = add_recorded_sets(file, program);
  // The parts of a split training set are ours, so jobs are given them to predict.
  if (found.contains("hold_out")) program.recorded_sets.clear();
  if (file.at("data").find("test") == nullptr)
    file.at("program").fail(
        "{} was not seen to evaluate its model on other data, with labels like those that it "
        "trains on; add a set 'test' under 'data', in the form "
        "that the model takes",
        origin);
}

/// A command can only be given the settings that the project declares.
Names declared_settings(const Setting& file) {
  const Setting* training = file.find("training");
  if (training == nullptr) return {};
  training->allow_only(
      {"epochs", "batch_size", "learning_rate", "optimizer", "loss", "from_logits"});
  Names declared;
  for (const Setting& entry : training->entries()) declared.push_back(entry.name);
  return declared;
}

std::int64_t outputs_for_labels(Setting& file, const RawSet& train) {
  const Array& labels = train.labels.values;
  const auto width = static_cast<std::int64_t>(labels.size() / labels.rows());
  if (file.find("task") == nullptr) {
    const bool has_classes = width == 1 ? all_whole_numbers(labels) : is_one_hot(labels);
    std::string name = has_classes ? "classification" : "regression";
    if (has_several_labels(labels) && !asks_for_regression(file))
      name = labels.shape().size() > 2 ? "segmentation" : "multilabel";
    put(file, "task", name, file.place);
  }
  if (task_name(file) == "segmentation")
    return width * static_cast<std::int64_t>(count_mask_classes(file, train));
  if (task_name(file) != "classification" || width > 1) return width;
  if (!train.class_labels.empty()) return std::ssize(train.class_labels);
  if (train.class_names.empty())
    return static_cast<std::int64_t>(count_classes(whole_labels(labels)));
  const float largest = std::min(std::ranges::max(labels.to_floats()), 1e6F);
  return std::max(
      {std::int64_t{2}, std::ssize(train.class_names), static_cast<std::int64_t>(largest) + 1});
}

}  // namespace

/// The hook turns a script's labels into the targets of the task that it found. So a project may
/// only choose among the tasks whose targets are the labels themselves.
void fill_in_task(Setting& file, const Json& found, const std::string& origin) {
  const std::string asked = task_name(file);
  const std::string own = found.at("task");
  const auto has_own_targets = [](const std::string& name) {
    return name == "multilabel" || name == "segmentation";
  };
  if (!asked.empty() && asked != own &&
      (has_own_targets(own) || has_own_targets(asked) ||
       (asked == "forecast" && own != "regression")))
    file.at("task").fail("the labels and outputs of {} are those of a {}; remove it", origin, own);
  const bool has_options = !asked.empty() && file.at("task").is_map();
  if (has_options && own == "segmentation")
    file.at("task").fail("the masks' layout and ignored label are up to the script; remove it");
  if (asked.empty() || asked == "segmentation" || (asked == "forecast" && !has_options))
    put(file, "task", surveyed_task(found, asked), origin);
}

Json recorded_data(const Json& description, const Path& folder) {
  Json data = Json::object();
  for (const auto& [name, files] : description.at("sets").items()) {
    Json inputs = Json::array();
    for (const Json& input : files.at("x"))
      inputs.push_back((folder / input.get<std::string>()).string());
    data[name] = {{"x", inputs.size() == 1 ? inputs[0] : inputs},
                  {"y", (folder / files.at("y").get<std::string>()).string()}};
  }
  return data;
}

Names add_recorded_sets(Setting& file, const Program& program) {
  if (file.find("data") == nullptr) put(file, "data", Json::object(), program.name());
  Setting& data = *std::ranges::find(file.children, "data", &Setting::name);
  const Json recorded = recorded_data(program.description, program.survey);
  Names added;
  for (const auto& [name, set] : recorded.items()) {
    if (data.find(name) != nullptr && name != "test")
      data.at(name).fail("the script has this set of its own; remove it, or rename it");
    if (data.find(name) != nullptr) continue;
    put(data, name, set, program.name());
    added.push_back(name);
  }
  return added;
}

void require_script_sections(const Setting& file) {
  require_program_sections(file);
  refuse(file, {"training", "preprocess", "preprocess_targets"},
         "that is up to the script, and its 'args'");
}

Names notes_on_script(const Program& program) {
  Names notes;
  for (const std::string& note : summarize_survey(program).notes)
    notes.push_back(fmt::format("{}: {}", program.name(), note));
  return notes;
}

std::shared_ptr<const Program> open_program(Setting& file, const Path& folder,
                                            const ProgramHost& host, Names& warnings) {
  require_program_sections(file);
  const auto program = std::make_shared<Program>(read_program(file.at("program"), folder, host));
  if (!program->is_script()) {
    program->adjustable = declared_settings(file);
    return program;
  }
  require_script_sections(file);
  survey_script(*program);
  fill_in_survey(file, *program);
  if (const Json& shared = program->description.at("shared"); !shared.empty()) {
    warnings.push_back(
        fmt::format("{} writes to {}, outside its own folder, so its jobs run one at a time; a "
                    "relative path avoids that",
                    program->name(), shared.at(0).get<std::string>()));
  }
  std::ranges::copy(notes_on_script(*program), std::back_inserter(warnings));
  return program;
}

Graph outline_of(const Program& program, Setting& file, const RawSet& train,
                 InputPreparation& preparation) {
  Graph graph;
  for (std::size_t i = 0; i < train.inputs.size(); ++i) {
    const std::string name = i == 0 ? "input" : fmt::format("input_{}", i);
    graph.inputs.push_back({name, preparation.sample_shape({i, name}).value_or(Shape())});
  }
  const Json whole =
      Json::array({{{"name", "program"}, {"type", "program"}, {"fields", {{"parameters", 0}}}}});
  for (const Json& layer : program.description.value("layers", whole)) {
    const std::string name = layer.at("name");
    graph.layers.push_back({.name = name,
                            .type = layer.at("type"),
                            .inputs = {graph.layers.empty() ? "" : graph.layers.back().name},
                            .fields = layer.at("fields"),
                            .owner = layer.value("owner", name),
                            .frozen = layer.value("frozen", false),
                            .pretrained = layer.value("pretrained", false),
                            .outline = true});
    graph.layers.back().fields.emplace("shape", Shape());
  }
  graph.layers.back().fields["shape"] =
      Shape{program.is_script() ? program.description.at("outputs").get<std::int64_t>()
                                : outputs_for_labels(file, train)};
  graph.outputs = {graph.layers.back().name};
  return graph;
}

void mark_ids(const Program& program, std::vector<Input>& inputs) {
  for (const Json& index : program.description.value("id_inputs", Json::array())) {
    Input& input = inputs.at(index.get<std::size_t>());
    input.categorical.assign(input.sample_size(), true);
  }
  // A table's categories and texts are recorded as their numbers in a list.
  std::vector<bool> is_listed;
  for (const Json& column : program.description.value("columns", Json::array()))
    is_listed.push_back(column.contains("categories"));
  if (std::ranges::count(is_listed, true) > 0 && is_listed.size() == inputs.at(0).sample_size())
    inputs[0].categorical = is_listed;
}

}  // namespace deepassay
