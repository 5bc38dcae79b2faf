#include "core/fields.hpp"
#include "data/sources/sources.hpp"
#include "formats/typed_table.hpp"
#include "formats/yaml.hpp"
#include "project/init/draft.hpp"
#include "project/project.hpp"

namespace deepassay {
namespace starter {

std::string ProjectDraft::render() const {
  std::string steps = "preprocess:";
  for (const auto& [input, own] : preprocess) {
    steps += preprocess.size() > 1 ? fmt::format("\n  {}:", yaml_string(input)) : "";
    steps += fmt::format(" [{}]", join_words(own, ", "));
  }
  return fmt::format(
      R"(# Paths are relative to this file. 'deepassay reference' lists layers, metrics and operators.

{}
{}
{}{}
{}
training:
{}
mutation:
  instances: 20
  # Without 'operators', every operator that applies is used, at a few values each.
  # operators:
  #   change_label: [5, 55]
  #   remove_bias: all
)",
      model, data, preprocess_comment, steps, labels + task, training);
}

std::string path_value(const Path& path, const Path& folder) {
  // Links are not followed, as their targets' names may mean nothing.
  const Path from = std::filesystem::weakly_canonical(folder);
  return yaml_string(
      path.is_absolute() ? path : std::filesystem::absolute(path).lexically_proximate(from));
}

std::string task_section(const Task& task) {
  std::string value = enum_name(task.kind());
  if (task.masks.ignored_label)
    value = fmt::format("{{name: {}, ignore: {}}}", value, *task.masks.ignored_label);
  return fmt::format("task: {}\nmetric: {}\n", value, usual_metric(task).name);
}

std::string task_section(std::string_view name) { return fmt::format("task: {}\n", name); }

}  // namespace starter

namespace {

/// Finds what the training files hold that the request does not name.
void complete_request(StarterRequest& request) {
  if (request.train.labels || !request.inputs.empty()) return;
  const Path& train = request.train.inputs;
  if (request.test.inputs.empty() && holds_test_set(train)) request.test = request.train;
  const std::vector<Path> parts =
      is_directory(train) ? table_parts(train, "train") : std::vector{train};
  if (request.text || request.files || parts.empty()) return;
  const DataFile file = DataFile::open(parts[0]);
  if (!file.is_typed_table()) return;
  const Names held =
      naming_errors(file.path.string(), [&] { return TypedTable({&file, 1}).file_columns(); });
  if (held.size() == 1) request.files = held[0];
}

StarterProject finished_project(const StarterRequest& request, const Path& folder,
                                starter::ProjectDraft& draft) {
  StarterProject project;
  if (request.model) {
    starter::draft_for_model(request, *request.model, folder, draft, project.guesses);
  } else {
    starter::draft_small_model(request, starter::draft_data(request, {}, folder, draft), draft);
  }
  if (request.test.inputs.empty())
    project.guesses.push_back(
        fmt::format("{:g}% of the data is split off as the test set", 100 * request.split));
  if (request.test.inputs.empty() && request.model)
    project.guesses.emplace_back(
        "the model file may have been trained on those rows, so they test only the instances that "
        "are trained here, and the file's own weights get no test score. Give --test, or add "
        "'unseen: true' to the set 'test' if the file never saw these data");
  if (!draft.kept_ids.empty())
    project.guesses.push_back(fmt::format("kept as inputs, since the model needs them: the ids {}",
                                          join_words(draft.kept_ids)));
  if (!draft.encoding.empty())
    project.guesses.push_back(
        fmt::format("categories have 'encode: {}', which gives as many numbers as the model takes",
                    draft.encoding));
  if (!draft.dropped.empty())
    project.guesses.push_back(
        fmt::format("left out of the inputs, as ids: {}", join_words(draft.dropped)));
  project.text = draft.render();
  const Project loaded = make_project(parse_yaml(project.text, "the new project"), folder,
                                      Purpose::as_data_allow, request.host);
  for (const std::string& warning : loaded.warnings) project.guesses.push_back(warning);
  project.task = loaded.subject.task.summary();
  return project;
}

}  // namespace

StarterProject starter_project(StarterRequest request, const Path& folder) {
  complete_request(request);
  starter::ProjectDraft draft;
  if (!request.classes.empty())
    draft.labels = "classes: " + starter::list_value(request.classes) + "\n";
  try {
    return finished_project(request, folder, draft);
  } catch (const InputError& error) {
    // The steps are drafted as soon as the data have been read.
    if (draft.preprocess.empty()) throw;
    if (draft.model.empty())
      draft.model = "model: model.keras  # Name your model file, or list layers.\n";
    throw UnfinishedProject(error, draft.render());
  }
}

}  // namespace deepassay
