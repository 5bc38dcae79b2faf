#include "methods/repair/method.hpp"

#include "core/input_files.hpp"
#include "core/mapping.hpp"
#include "core/not_applicable.hpp"
#include "core/outputs.hpp"
#include "formats/bytes.hpp"
#include "formats/npz.hpp"
#include "formats/python_string.hpp"
#include "importers/model_copy.hpp"
#include "importers/own_format.hpp"
#include "methods/generation/result.hpp"
#include "methods/repair/repair.hpp"
#include "project/sections/model_section.hpp"

namespace deepassay::repair {
namespace {

constexpr std::string_view section_name = "repair";

/// Saves the failures whose labels need no review beside all the others, and returns the file.
Path save_vetted_failures(const generation::GenerationResult& generated) {
  const Path& all = generated.exported.failures_file;
  const std::vector<std::size_t> rows = generated.vetted_rows();
  const Npz archive(map_file(all));
  std::map<std::string, Array> arrays;
  for (const std::string& name : archive.names()) arrays[name] = archive.read(name).select(rows);
  forget_read(all);
  Path file = free_stem(all.parent_path() / "vetted", {".npz"}).string() + ".npz";
  write_output(file, to_npz(arrays));
  return file;
}

/// Nobody reviews the labels within `run`, so there only that run's vetted failures are used.
/// Nothing vets those of `localize`, and older files may be of other data.
std::vector<Path> usual_failure_files(const Context& context) {
  if (const auto* generated = context.earlier<generation::GenerationResult>())
    return {save_vetted_failures(*generated)};
  std::vector<Path> files;
  for (const char* folder : {"generation", "exploration", "localization"}) {
    if (const Path file = context.options().out_folder / folder / "failures.npz"; exists(file))
      files.push_back(file);
  }
  return files;
}

/// Saves in the user's format if their file can take the weights, and else in ours.
Path save_repaired(const Context& context, const Weights& weights, Names& warnings) {
  const Project& project = context.project();
  const CommonOptions& options = context.options();
  const Path stem = free_stem(
      stem_unread_by(project, options.project_folder, options.out_folder / "repair/repaired"),
      {".keras", ".h5", ".weights.h5", ".onnx", ".pt", ".json", ".safetensors",
       ".pytorch.safetensors"});
  const Subject& subject = project.subject;
  std::optional<Path> copy;
  ModelRequest source;
  if (project.imported) {
    source = read_model_request(project.file.at("model"), options.project_folder);
    try {
      copy = save_copy(source, *project.imported, weights, stem);
    } catch (const InputError& error) {
      warnings.push_back(fmt::format(
          "the model's own file cannot take the repair, which is saved in our format alone: {}",
          error.what()));
    }
  }
  // We cannot read a state dict, so it also gets a copy in our format, which can be tested further.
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

void save_exported(const Context& context, const Model::Exported& exported, RepairResult& result) {
  const Path stem = absolute(context.options().out_folder / "repair/repaired").lexically_normal();
  result.model_file = free_stem(stem, {exported.suffix}).string() + exported.suffix;
  write_output(result.model_file, exported.content);
  result.loading = exported.loading(result.model_file);
  result.use = exported.loading(proximate(result.model_file));
}

std::string line_that_uses(const Path& file) {
  const std::string name = python_string(file.string());
  if (file.extension() == ".pt")
    return "model.load_state_dict(torch.load(" + name + ", weights_only=True))";
  if (file.extension() == ".onnx") return "session = onnxruntime.InferenceSession(" + name + ")";
  if (file.string().ends_with(".weights.h5")) return "model.load_weights(" + name + ")";
  if (file.extension() == ".json") return "model: " + name + "  # in the project file";
  return "model = keras.models.load_model(" + name + ")";
}

Outcome run_repair(Context& context) {
  context.open(Purpose::training);
  if (const std::string unmet = unmet_need(context.subject(), {.model = true}); !unmet.empty())
    throw NotApplicable("'repair' does not apply: {}", unmet);
  const RepairSettings settings =
      read_settings(context.section(section_name, section_options()), context.project(),
                    context.options().project_folder);
  const std::vector<Path> files = settings.files ? *settings.files : usual_failure_files(context);
  const FailureSet failures = read_failures(context.project(), files);
  // The files are read only once, so another command in this folder may replace them meanwhile.
  for (const Path& archive : files) forget_read(archive);
  auto [model, result] = repair_model(context, settings, failures);
  result.failures.files = files;
  if (const std::optional<Model::Exported> exported = model->exported()) {
    save_exported(context, *exported, result);
  } else {
    result.model_file = save_repaired(context, model->weights(), result.warnings);
    result.use = line_that_uses(proximate(result.model_file));
  }
  print_warnings(result.warnings);
  if (!result.regressed) return {context.finish(result)};
  return {context.finish(result), Exit::gate_failed,
          "failed: the repaired model is significantly worse on the test set"};
}

std::string without_failures(const Context& context) {
  if (std::string unmet = unmet_need_sentence(context.subject(), {.model = true}); !unmet.empty())
    return unmet;
  if (!context.subject().has_training_set) return "The project has no training set.";
  if (context.section(section_name).find("failures") != nullptr) return "";
  const auto* generated = context.earlier<generation::GenerationResult>();
  return generated == nullptr || generated->vetted_rows().empty()
             ? "No step made failing inputs whose labels were vetted."
             : "";
}

/// Rounds use up any budget that they get, so the later steps must keep most of the run's.
void limit_repair_budget(const Context& context, double whole_budget, Arguments& arguments) {
  if (context.section(section_name).find("budget") != nullptr) return;
  arguments.set("--budget", fmt::format("{:.3f}", std::clamp(whole_budget / 10, 0.001,
                                                             FineTuningSettings().budget)));
}

Availabilities describe_repair(const Context& context) {
  if (!context.subject().has_training_set)
    return {{"repair", Availability::no("it needs a training set")}};
  return {{"repair", capabilities_of(context.subject()).shows_network
                         ? Availability::yes("on the failures of 'generate' and 'localize'")
                         : Availability::no("it needs a neural network")}};
}

}  // namespace

Method method() {
  return {
      .command = {.name = "repair",
                  .help = "Fine-tune the model on its failures, and save it in your format",
                  .options = section_options(),
                  .run = run_repair,
                  .results = {paged_kind<RepairResult>("Can it be repaired?")},
                  .on_cluster = Command::OnCluster::one_task},
      .section = std::string(section_name),
      .step =
          Step{
              .cost = 50, .rank = 60, .obstacle = without_failures, .prepare = limit_repair_budget},
      .describe = describe_repair};
}

}  // namespace deepassay::repair
