// `strengthen`, `reduce` and `repair`.
#include "cli/campaign.hpp"
#include "cli/pages.hpp"
#include "cli/placement.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "formats/bytes.hpp"
#include "importers/model_copy.hpp"
#include "importers/own_format.hpp"
#include "methods/repair/repair.hpp"
#include "methods/strengthening/strengthen.hpp"
#include "project/sections/model_section.hpp"

namespace deepassay::cli {
namespace {

Setting file_with(const CommonFlags& common, const std::string& key, const FlagValues& flags) {
  Setting file = read_project_file(common.project_file());
  file.entries();
  entry_of(file, key) = with_flags(entry_of(file, key), flags);
  return file;
}

improve::Workplace workplace(const CommonFlags& common, Session& session) {
  return {session.project(),   common.project_folder(),
          common.out_folder(), session.runner(),
          session.store(),     session.device(),
          common.workers(),    [](std::string_view step) { std::cerr << step << '\n'; }};
}

/// In the user's format if it can take the weights, and else in ours.
Path save_repaired(const improve::Workplace& place, const Weights& weights, Json& result) {
  const Project& project = place.project;
  const Path stem = free_stem(place.free_stem("repair/repaired"),
                              {".keras", ".h5", ".weights.h5", ".onnx", ".pt", ".json",
                               ".safetensors", ".pytorch.safetensors"});
  const Subject& subject = project.subject;
  std::optional<Path> copy;
  ModelRequest source;
  if (project.imported) {
    source = read_model_request(project.file.at("model"), place.project_folder);
    try {
      copy = save_copy(source, *project.imported, weights, stem);
    } catch (const InputError& error) {
      result["warnings"] = Names{fmt::format(
          "the model's own file cannot take the repair, which is saved in our format alone: {}",
          error.what())};
      print_warnings(result.at("warnings"));
    }
  }
  // We do not read state dicts, so one gets a twin that can be tested further.
  if (copy && copy->extension() != ".pt") return *copy;
  ImportedModel model = project.imported.value_or(
      ImportedModel{.graph = subject.graph, .output_shape = output_shape(subject.graph)});
  model.weights = weights;
  model.training = SavedTraining::of(subject.recipe);
  const Path own = stem.string() + ".json";
  save_own_format(model, own);
  if (copy)
    write_output(state_map_beside(own), read_file(state_map_beside(source.path), max_data_bytes));
  return copy.value_or(own);
}

Exit change_set(const CommonFlags& common, const MutateFlags& campaign, const FlagValues& flags,
                std::string_view kind,
                Json (*method)(const improve::Workplace&, mutation::Settings)) {
  if (common.uses_slurm()) return run_as_task_after(common, campaign, true);
  Session session(common, Purpose::training,
                  improve::with_pool(file_with(common, "strengthen", flags)));
  const Json body = method(workplace(common, session), campaign_settings(session, campaign));
  print_warnings(body.at("warnings"));
  publish(common, session.result(kind, body));
  return Exit::done;
}

}  // namespace

Exit run_strengthen(const CommonFlags& common, const MutateFlags& campaign, FlagValues flags) {
  // A flag's path is relative to the working folder, and a key's to the project file.
  Setting file = read_project_file(common.project_file());
  const Setting sets = entry_of(file, "data");
  for (std::string& pool : flags["pool"]) {
    if (sets.find(pool) == nullptr) pool = absolute(Path(".") / pool).lexically_normal().string();
  }
  return change_set(common, campaign, flags, "strengthening", improve::strengthen);
}

Exit run_reduce(const CommonFlags& common, const MutateFlags& campaign, const FlagValues& flags) {
  return change_set(common, campaign, flags, "reduction", improve::reduce);
}

Exit run_repair(const CommonFlags& common, FlagValues flags) {
  for (std::string& path : flags["failures"])
    path = absolute(Path(".") / path).lexically_normal().string();
  Session session(common, Purpose::training, file_with(common, "repair", flags));
  if (session.subject().program) {
    session.project().file.at("program").fail(
        "a repair needs the model itself, and deepassay's engine cannot stand in for this program; "
        "save its model and write another project with 'deepassay init'");
  }
  const improve::Workplace place = workplace(common, session);
  const improve::RepairSettings settings = improve::read_repair_settings(place);
  const improve::Failures failures = improve::read_failures(session.project(), settings.files);
  // They are read once, and another command in this folder may make new ones meanwhile.
  for (const Path& archive : settings.files) forget_read(archive);
  if (!failures.data)
    throw InputError(
        "there are no failures to learn from; run 'deepassay generate' or 'deepassay localize' "
        "first, or name a file with --failures");
  auto [weights, body] = improve::repair(place, settings, failures, session.studied_weights());
  body["model_file"] = save_repaired(place, weights, body).string();
  publish(common, session.result("repair", body));
  if (body.at("regressed") == false) return Exit::done;
  if (!common.collect)
    std::cerr << "failed: the repaired model is significantly worse on the test set\n";
  return Exit::gate_failed;
}

}  // namespace deepassay::cli
