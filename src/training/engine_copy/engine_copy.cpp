#include "training/engine_copy/engine_copy.hpp"

#include <algorithm>

#include "engine/engine.hpp"
#include "formats/json_file.hpp"
#include "importers/training_settings.hpp"
#include "project/overrides.hpp"
#include "project/program/survey.hpp"
#include "project/retraining.hpp"
#include "project/sections/program_section.hpp"
#include "project/sets/structured.hpp"
#include "training/engine_copy/comparison.hpp"
#include "training/engine_copy/replay.hpp"

namespace deepassay {
namespace {

/// Raise this when the rules for trusting a copy change, so that stored copies are checked again.
constexpr int check_version = 1;

/// The capture may add a validation set, and has the training set without its augmentation.
Json captured_data(const Json& description, const Path& files) {
  Json data = recorded_data(description, files);
  if (description.at("capture").contains("sets"))
    data.update(recorded_data(description.at("capture"), files));
  return data;
}

Json captured_augmentation(Json augment, const Path& files) {
  if (Json& first = augment.at("steps").at(0); first.contains("originals")) {
    for (const char* key : {"pixels", "sizes"}) {
      Json& file = first.at("originals").at(key);
      file = (files / file.get<std::string>()).string();
    }
  }
  return augment;
}

/// Returns the project that trains on our engine, with its files in `files`.
Json engine_project(const Json& description, const Json& training, const Path& files) {
  const Json& capture = description.at("capture");
  Json project{{"model", (files / capture.at("model").get<std::string>()).string()},
               {"data", captured_data(description, files)},
               {"task", surveyed_task(description)},
               {"training", training}};
  if (description.contains("classes")) project["classes"] = description.at("classes");
  if (capture.contains("augment"))
    project["augment"] = captured_augmentation(capture.at("augment"), files);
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
  if (saved.loss) {
    training["loss"] = saved.loss->name;
    training.update(describe_loss_options(*saved.loss));
  }
  if (saved.clipping.limit > 0) training[saved.clipping.kind] = saved.clipping.limit;
  const auto [loaded, drawn] = sort_by_origin(start, load_captured(capture, "before", survey));
  if (loaded.empty()) return training;
  training["start"] = "file";
  if (!drawn.empty()) training["reinitialize"] = drawn;
  return training;
}

void add_misses(const std::vector<Spread>& spreads, Names& obstacles) {
  for (const Spread& spread : spreads) {
    if (spread.holds()) continue;
    obstacles.push_back(
        fmt::format("the script ends with a test {} of {:.3g}, where the engine's trainings give "
                    "{:.3g} to {:.3g}",
                    spread.label, spread.script, spread.lowest, spread.highest));
  }
}

/// The cheap comparisons come first, and each must hold before the next is made.
void try_engine(EngineCopy& copy, const SpreadCheck& check_spread) {
  const Program& program = *copy.program;
  const Json& found = program.description.at("capture");
  try {
    const Json training = explicit_training(found, program.survey);
    const Project project = make_project(
        to_setting(engine_project(program.description, training, ""), "the captured training"),
        program.survey, Purpose::as_data_allow);
    if (project.imported) copy.obstacles = project.imported->notes;
    for (const Omission& omission : unsettled_omissions(project))
      copy.obstacles.push_back(omission.what);
    if (!copy.obstacles.empty()) return;
    const auto [first_steps, disagreements] =
        compare_with_framework(project.subject, found, program.survey);
    CopyCheck& check = copy.check.emplace(first_steps);
    copy.obstacles = disagreements;
    std::ranges::copy(replay_disagreements(project.subject, found, program.survey),
                      std::back_inserter(copy.obstacles));
    if (!copy.obstacles.empty()) return;
    add_misses(check.final_scores.emplace(check_spread(project.subject)), copy.obstacles);
    if (copy.obstacles.empty()) copy.training = training;
  } catch (const InputError& error) {
    std::string_view message = error.what();
    // The survey's files mean nothing to the user.
    if (message.starts_with(program.survey.string()))
      message.remove_prefix(message.find(": ", program.survey.string().size()) + 2);
    copy.obstacles.emplace_back(message);
  }
}

bool recall_check(const Path& record, EngineCopy& copy) {
  if (!exists(record)) return false;
  const Json stored = Json::parse(read_file(record, 100'000'000), nullptr, false);
  if (!stored.contains("check")) return false;  // A damaged one is redone.
  copy.training = stored.at("training");
  copy.obstacles = stored.at("obstacles").get<Names>();
  copy.check = read_json<std::optional<CopyCheck>>(stored.at("check"));
  return true;
}

}  // namespace

bool allows_engine_copy(const Setting& file) {
  const Setting* program = file.find("program");
  const Setting* engine =
      program != nullptr && program->is_map() ? program->find("engine") : nullptr;
  return engine != nullptr && engine->is("auto");
}

EngineCopy copy_script(const Setting& section, const Path& folder, const ProgramHost& host,
                       const SpreadCheck& check_spread) {
  const auto program = std::make_shared<Program>(read_program(section, folder, host));
  survey_script(*program);
  EngineCopy copy{.program = program};
  if (!program->tries_engine) return copy;
  const Path record =
      program->survey / fmt::format("engine-{}-{}.json", check_version, engine::numerics_version);
  if (recall_check(record, copy)) return copy;
  copy.obstacles = program->description.at("obstacles").get<Names>();
  if (copy.obstacles.empty()) try_engine(copy, check_spread);
  write_atomically(record, to_text({{"training", copy.training},
                                    {"obstacles", copy.obstacles},
                                    {"check", write_json(copy.check)}}));
  return copy;
}

Setting with_copy(Setting file, const EngineCopy& copy) {
  const Program& program = *copy.program;
  require_script_sections(file);
  fill_in_task(file, program.description, program.name());
  std::erase_if(file.children, [](const Setting& entry) { return entry.name == "program"; });
  const Setting own = to_setting(engine_project(program.description, copy.training, program.survey),
                                 program.name());
  Program captured = program;
  captured.description.at("sets").update(
      program.description.at("capture").value("sets", Json::object()));
  add_recorded_sets(file, captured);
  for (const Setting& section : own.entries()) {
    if (file.find(section.name) == nullptr) entry_of(file, section.name) = section;
  }
  return file;
}

}  // namespace deepassay
