#include "program/survey.hpp"

#include "core/folder.hpp"
#include "core/hash.hpp"
#include "formats/json_file.hpp"
#include "program/launch.hpp"

namespace deepassay {
namespace {

/// Raised whenever a change to the hook alters what scripts train, so that stores do not mix them.
constexpr int hook_version = 1;

Json read_description(const Path& survey) {
  return parse_json(read_file(survey / "description.json", 100'000'000));
}

/// Of what the script read and listed, by paths that stay the same when the project moves.
std::string digest_of_inputs(Program& program) {
  const Json& description = program.description;
  std::string parts;
  for (const Json& name : description.at("files"))
    parts += to_text(name) + program.watch(name.get<std::string>());
  for (const Json& name : description.at("listed")) {
    const Path folder = program.folder / name.get<std::string>();
    for (const Path& entry : is_directory(folder) ? list_folder(folder) : std::vector<Path>()) {
      const std::string own = entry.filename().string();
      const bool is_ours =
          own.starts_with("deepassay") || own.ends_with(".yaml") || own == "__pycache__";
      if (!is_ours) parts += own + "/";
    }
  }
  return digest_of(parts);
}

/// Changes with the inputs, and when a framework is installed anew.
std::string state_of(const std::string& inputs, const Json& description) {
  std::string parts = inputs;
  for (const Json& file : description.at("installed"))
    parts += digest_of_path(file.get<std::string>());
  return digest_of(parts);
}

/// The digest of its inputs, if the stored survey still holds.
std::optional<std::string> recall(Program& program) {
  if (!exists(program.survey / "state")) return std::nullopt;
  try {
    program.description = read_description(program.survey);
    std::string inputs = expecting("a survey", [&] { return digest_of_inputs(program); });
    if (read_file(program.survey / "state", 100) == state_of(inputs, program.description))
      return inputs;
  } catch (const InputError&) {
    return std::nullopt;  // A damaged one is redone.
  }
  return std::nullopt;
}

void run_pass(const Program& program, const Workspace& workspace, Json job) {
  job["folder"] = (workspace.folder() / "found").string();
  const Ending ending = launch(program, workspace, job, program.timeout);
  const Path refusal = workspace.folder() / "found" / "refusal.txt";
  if (exists(refusal))
    throw InputError("{}: {}", program.script.string(), read_file(refusal, 100'000));
  if (ending.kind != Ending::Kind::finished)
    throw InputError("{} did not finish: {}", program.script.string(), ending.reason);
}

std::string run_survey(Program& program, bool capture) {
  // The probe stops after a few steps. From its other seed, the survey tells which weights are
  // drawn and which are loaded.
  const Workspace probe(program, "probe");
  run_pass(program, probe, {{"mode", "probe"}, {"seed", 1}, {"capture", capture}});
  const Workspace whole(program, "survey");
  run_pass(program, whole,
           {{"mode", "survey"},
            {"seed", 2},
            {"capture", capture},
            {"probe", (probe.folder() / "found").string()}});
  const Path found = whole.folder() / "found";
  if (!exists(found / "description.json"))
    throw InputError("{}: it left Python without a normal exit, so nothing was recorded",
                     program.script.string());
  program.description = read_description(found);
  const std::string inputs = digest_of_inputs(program);
  write_atomically(found / "state", state_of(inputs, program.description));
  create_directories(program.survey.parent_path());
  remove_all(program.survey);
  rename(found, program.survey);
  return inputs;
}

}  // namespace

void survey_script(Program& program, const ProgramHost& host, bool capture) {
  program.survey = program.store / "surveys" /
                   digest_of(fmt::format("{} {} {} {} {} {}", program.digest,
                                         program.folder.string(), program.executable.string(),
                                         hook_digest(), environment_value("KERAS_BACKEND"),
                                         environment_value("TF_USE_LEGACY_KERAS")));
  std::optional<std::string> inputs = capture ? std::nullopt : recall(program);
  if (!inputs) {
    host.announce(fmt::format("running {} once, to see what it trains", printable(program.name())));
    inputs = run_survey(program, capture);
  }
  program.runs_alone = !program.description.at("shared").empty();
  program.adjustable = program.description.at("adjustable").get<Names>();
  program.digest = digest_of(fmt::format("{} {} {} {}", program.digest, hook_version, *inputs,
                                         to_text(program.description.at("versions"))));
}

}  // namespace deepassay
