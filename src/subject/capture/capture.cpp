#include "subject/capture/capture.hpp"

#include <algorithm>

#include "formats/json_file.hpp"
#include "formats/yaml.hpp"
#include "importers/training_settings.hpp"
#include "program/survey.hpp"
#include "subject/capture/comparison.hpp"
#include "subject/program_section.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

Json program_section(const ScriptRequest& request, const Path& folder) {
  const auto from_folder = [&](const Path& path) { return fs::proximate(path, folder).string(); };
  Json section{{"script", from_folder(request.script)}};
  if (!request.arguments.empty()) section["args"] = request.arguments;
  // Not resolved, because a virtual environment's Python is a link.
  if (request.python)
    section["python"] = Path(*request.python).has_parent_path()
                            ? fs::absolute(*request.python).string()
                            : *request.python;
  if (from_folder(".") != ".") section["folder"] = from_folder(".");
  return section;
}

/// The project for our engine, with its files in `files`.
Json engine_project(const Json& description, const Json& training, const Path& files) {
  const Json& capture = description.at("capture");
  Json project{{"model", (files / capture.at("model").get<std::string>()).string()},
               {"data", recorded_data(description, files)},
               {"task", description.at("task")},
               {"training", training}};
  if (training.contains("start"))
    project["training"]["start"] = {
        {"file", (files / capture.at("start").get<std::string>()).string()}};
  return project;
}

/// Spells out what the script's run and the model file leave implicit.
Json explicit_training(const Json& capture, const Path& survey) {
  Json training = capture.at("training");
  const ImportedModel start = load_captured(capture, "start", survey);
  const SavedTraining& saved = start.training;
  if (!saved.unusable.empty()) throw InputError("{}", saved.unusable.begin()->second);
  if (saved.optimizer) training["optimizer"] = describe_optimizer(*saved.optimizer);
  if (capture.value("sparse_squares", false)) training["optimizer"]["sparse_squares"] = true;
  if (saved.loss) training["loss"] = saved.loss->name;
  if (saved.clipping.limit > 0) training[saved.clipping.kind] = saved.clipping.limit;
  const auto [loaded, drawn] = sort_by_origin(start, load_captured(capture, "before", survey));
  if (loaded.empty()) return training;
  training["start"] = "file";
  if (!drawn.empty()) training["reinitialize"] = drawn;
  return training;
}

/// The `training:` section, or null after adding to the obstacles.
Json try_engine(const Program& program, Capture& capture) {
  const Json& found = program.description.at("capture");
  try {
    const Json training = explicit_training(found, program.survey);
    const Project project = make_project(
        to_setting(engine_project(program.description, training, ""), "the captured training"),
        program.survey);
    if (project.imported) capture.obstacles = project.imported->notes;
    if (!capture.obstacles.empty()) return nullptr;
    const Comparison comparison = compare_with_framework(project.subject, found, program.survey);
    capture.check = comparison.describe();
    capture.obstacles = comparison.disagreements();
    return capture.obstacles.empty() ? training : Json();
  } catch (const InputError& error) {
    std::string_view message = error.what();
    // The survey's files mean nothing to the user.
    if (message.starts_with(program.survey.string()))
      message.remove_prefix(message.find(": ", program.survey.string().size()) + 2);
    capture.obstacles.emplace_back(message);
    return nullptr;
  }
}

void copy_files(const Path& survey, const Path& files, bool with_start) {
  remove_all(files);
  create_directories(files);
  for (const fs::directory_entry& entry : fs::directory_iterator(survey)) {
    const std::string name = entry.path().filename().string();
    if (name.ends_with(".npy") || name.starts_with("model.") ||
        (with_start && name.starts_with("start.")))
      copy_file(entry.path(), files / name);
  }
}

}  // namespace

Capture capture_script(const ScriptRequest& request, const Path& files, const ProgramHost& host) {
  const Path folder = fs::absolute(files).parent_path();
  const Json section = program_section(request, folder);
  Program program = read_program(to_setting(section, "--from-script"), folder, host);
  survey_script(program, host, !request.as_program);
  const Json& description = program.description;
  Capture capture{.route = "program",
                  .framework = description.at("framework"),
                  .notes = description.at("notes")};
  for (const auto& [name, set] : description.at("sets").items())
    capture.rows[name] = set.at("rows");
  if (!request.as_program) capture.obstacles = description.at("obstacles").get<Names>();
  const Json training =
      request.as_program || !capture.obstacles.empty() ? Json() : try_engine(program, capture);
  const std::string name = printable(program.name());
  if (training.is_null()) {
    capture.text = fmt::format("# {} itself runs for each training.\n", name);
    for (const std::string& obstacle : capture.obstacles)
      capture.text += fmt::format("# Not on deepassay's engine: {}\n", printable(obstacle));
    capture.text += to_yaml({{"program", section}});
    return capture;
  }
  copy_files(program.survey, files, training.contains("start"));
  remove_all(program.survey);
  capture.route = "engine";
  capture.text = fmt::format("# Captured from {} ({}). Capture it again after changing it.\n{}",
                             name, capture.framework,
                             to_yaml(engine_project(description, training, files.filename())));
  return capture;
}

}  // namespace deepassay
