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
    throw InputError(
        "{}. (With init, --label names the column, and --train-labels and --test-labels the files "
        "of labels. For any other key, run it without --train and edit the template.)",
        error.what());
  }
}

}  // namespace

Exit run_init(const CommonFlags& common, const InitFlags& flags) {
  const Path file = common.project_file();
  if (std::filesystem::exists(file) && !flags.force) {
    throw InputError(
        "{}: exists already; choose another with --project, or replace it with --force",
        file.string());
  }
  const bool has_data = !flags.data.train.inputs.empty();
  const StarterProject project =
      has_data ? fit_to_data(flags.data, file) : StarterProject{template_project()};
  write_atomically(file, project.text);
  print_result(
      common,
      {{"format_version", result_format_version}, {"kind", "init"}, {"project", file.string()}},
      fmt::format("Wrote {}{}.\nPut your own model{} in it, then try 'deepassay train' and "
                  "'deepassay mutate --dry-run'.\n",
                  file.string(), has_data ? ", for " + project.task : "",
                  has_data ? "" : " and data"));
  return Exit::done;
}

}  // namespace deepassay::cli
