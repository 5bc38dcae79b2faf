#include "cli/session.hpp"

namespace deepassay::cli {
namespace {

StarterProject fit_to_data(const StarterRequest& request, const Path& file) {
  // Paths in the file are resolved through its folder, so that must exist before they are checked.
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  require_folder(folder, "--project");
  std::filesystem::create_directories(folder);
  try {
    return starter_project(request, folder);
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    // The hint is for faults of the data, which the flags may mend.
    if (request.model && message.starts_with(request.model->string() + ":")) throw;
    throw InputError(
        "{}. (With init, such keys are flags: --label, --train-labels, --inputs, --missing, "
        "--encode-ids "
        "and others under --help. For any other key, run it without a model and data, and edit the "
        "template.)",
        message);
  }
}

}  // namespace

Exit run_init(const CommonFlags& common, const ModelFlags& model, InitFlags flags) {
  if (!model.path.empty()) flags.data.model = model.path;
  flags.data.weights = model.weights;
  flags.data.output = model.output;
  const Path file = common.project_file();
  if (std::filesystem::exists(file) && !flags.force) {
    throw InputError(
        "{}: exists already; choose another with --project, or replace it with --force",
        file.string());
  }
  flags.data.test_only = flags.data.train.inputs.empty() && !flags.data.test.inputs.empty();
  if (flags.data.test_only) flags.data.train = flags.data.test;
  const bool has_data = !flags.data.train.inputs.empty();
  const StarterProject project =
      has_data ? fit_to_data(flags.data, file) : StarterProject{template_project()};
  write_atomically(file, project.text);
  std::string text =
      fmt::format("Wrote {}{}.\n", file.string(), has_data ? ", for " + project.task : "");
  for (const std::string& guess : project.guesses)
    text += fmt::format("  - Check: {}.\n", printable(guess));
  text += flags.data.model
              ? "Next, try"
              : fmt::format("Put your own model{} in it, then try", has_data ? "" : " and data");
  text += flags.data.test_only
              ? " 'deepassay check' and 'deepassay mutate --quick'.\n"
              : " 'deepassay check', 'deepassay train' and 'deepassay mutate --dry-run'.\n";
  print_result(common,
               {{"format_version", result_format_version},
                {"kind", "init"},
                {"project", file.string()},
                {"guesses", project.guesses}},
               text);
  return Exit::done;
}

}  // namespace deepassay::cli
