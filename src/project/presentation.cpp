#include "project/presentation.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/process/write_policy.hpp"
#include "embedded/python_package.hpp"
#include "formats/bytes.hpp"
#include "formats/json_file.hpp"

namespace deepassay {
namespace {

Picture picture_from(const Json& pixels) {
  Picture picture{pixels.at("rows"), pixels.at("columns"), pixels.at("channels"),
                  pixels.at("channels_first")};
  for (std::size_t channel = 0; channel < picture.channels; ++channel) {
    picture.black.at(channel) = pixels.at("black").at(channel);
    picture.white.at(channel) = pixels.at("white").at(channel);
  }
  return picture;
}

/// The project file may give a test set of its own in the place of the script's.
bool is_from_survey(const Project& project, const std::string& set) {
  const Setting* given = project.file.at("data").find(set);
  const Setting* labels = given != nullptr && given->is_map() ? given->find("y") : nullptr;
  return labels != nullptr && labels->is_scalar() &&
         is_within(labels->scalar, project.program->survey);
}

std::map<std::string, Path> files_of_sets(const Project& project, const Json& names) {
  std::map<std::string, Path> files;
  for (const auto& [set, name] : names.items()) {
    if (is_from_survey(project, set))
      files[set] = project.program->survey / name.get<std::string>();
  }
  return files;
}

template <class Content>
Content read_survey_file(const Path& path) {
  return naming_errors(path.string(), [&] {
    return expecting("a survey's file",
                     [&] { return Json::parse(read_file(path, max_data_bytes)).get<Content>(); });
  });
}

/// `stored` has an entry for each row that the input stores, of which a set may pick some.
Names of_picked_rows(const Names& stored, const Input& input) {
  Names picked;
  picked.reserve(input.rows());
  for (std::size_t row = 0; row < input.rows(); ++row)
    picked.push_back(stored.at(input.stored_row(row)));
  return picked;
}

Message answer_of(const PythonWorker& worker, Json request) {
  request.update({{"kind", "encoder"}, {"name", "encode"}, {"seed", 0}});
  Message answer = worker.ask({std::move(request)});
  if (answer.fields.contains("error"))
    throw ExtensionError("the script's tokenizer: " + answer.fields.at("error").get<std::string>());
  return answer;
}

}  // namespace

void present(Project& project) {
  if (!project.program || !project.program->is_script()) return;
  const Json found = project.program->description.value("presentation", Json::object());
  Presentation presentation{
      .texts = files_of_sets(project, found.value("texts", Json::object())),
      .tables = files_of_sets(project, found.value("tables", Json::object()))};
  if (found.contains("pixels")) presentation.picture = picture_from(found.at("pixels"));
  if (found.contains("series"))
    presentation.series = {found.at("series").at("steps"), found.at("series").at("stride")};
  if (found.contains("encoder"))
    presentation.encoder = project.program->survey / found.at("encoder").get<std::string>();
  presentation.known_words_only = found.value("known_words_only", false);
  project.subject.presentation = std::make_shared<Presentation>(std::move(presentation));
}

std::optional<Names> texts_of(const Project& project, std::size_t set) {
  const auto& [name, data] = project.subject.sets[set];
  if (const auto& own = project.stored_sets[set].inputs[0].texts)
    return of_picked_rows(*own, data->inputs()[0]);
  const auto& presentation = project.subject.presentation;
  if (!presentation || !presentation->texts.contains(name)) return std::nullopt;
  return of_picked_rows(read_survey_file<Names>(presentation->texts.at(name)), data->inputs()[0]);
}

std::vector<RecordedColumn> recorded_columns(const Project& project, std::size_t set) {
  const auto& [name, data] = project.subject.sets[set];
  const auto& presentation = project.subject.presentation;
  if (!presentation || !presentation->tables.contains(name)) return {};
  std::vector<RecordedColumn> columns;
  using StoredColumns = std::vector<std::pair<std::string, Names>>;
  for (const auto& [title, cells] : read_survey_file<StoredColumns>(presentation->tables.at(name)))
    columns.push_back({title, of_picked_rows(cells, data->inputs()[0])});
  return columns;
}

std::vector<std::vector<float>> TextEncoder::encode(const std::string& text) const {
  const std::scoped_lock lock(mutex_);
  const Program& program = *project_.program;
  if (!worker_) {
    constexpr std::string_view file = "hook/presentation/encoding.py";
    const auto* const source = std::ranges::find(embedded::python_package, file,
                                                 [](const auto& entry) { return entry.first; });
    if (source == embedded::python_package.end())
      throw std::logic_error("the program was built without its text encoder");
    auto worker =
        std::make_unique<PythonWorker>(program.executable, program.folder, program.announce);
    answer_of(*worker, {{"file", (program.survey / file).string()},
                        {"function", "encode"},
                        {"source", source->second}});
    worker_ = std::move(worker);
  }
  const Path saved = project_.subject.presentation->encoder.value_or(Path());
  const Message answer =
      answer_of(*worker_, {{"texts", Json::array({text})}, {"value", saved.string()}});
  std::vector<std::vector<float>> inputs;
  inputs.reserve(answer.arrays.size());
  for (const Array& array : answer.arrays) inputs.push_back(array.to_floats());
  return inputs;
}

}  // namespace deepassay
