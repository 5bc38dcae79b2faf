#include "cli/session.hpp"

namespace deepassay::cli {

Exit run_init(const CommonFlags& common, const InitFlags& flags) {
  const Path file = common.project_file();
  if (std::filesystem::exists(file) && !flags.force) {
    throw InputError(
        "{}: exists already; choose another with --project, or replace it with --force",
        file.string());
  }
  const bool has_data = !flags.data.train.inputs.empty();
  // Paths in the file are resolved through its folder, so that must exist before they are checked.
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  std::filesystem::create_directories(folder);
  write_atomically(file, has_data ? starter_project(flags.data, folder) : template_project());
  print_result(
      common,
      {{"format_version", result_format_version}, {"kind", "init"}, {"project", file.string()}},
      fmt::format("Wrote {}. Put your own model{} in it, then try 'deepassay train' and "
                  "'deepassay mutate --dry-run'.\n",
                  file.string(), has_data ? "" : " and data"));
  return Exit::done;
}

}  // namespace deepassay::cli
