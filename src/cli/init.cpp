#include "cli/session.hpp"

namespace deepassay::cli {
namespace {

/// Paths in the file are resolved through its folder, so that must exist before they are checked.
Path make_folder_of(const Path& file) {
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  require_folder(folder, "--project");
  std::filesystem::create_directories(folder);
  return folder;
}

std::string capture_text(const Capture& capture, const Path& file) {
  const bool on_engine = capture.route == "engine";
  std::string text = fmt::format("Wrote {}, which trains {}.\n", file.string(),
                                 on_engine ? "on deepassay's engine" : "by running the script");
  Names sets;
  for (const auto& [name, rows] : capture.rows.items())
    sets.push_back(fmt::format("{} ({})", name, count_of(rows.get<std::size_t>(), "row")));
  text += fmt::format("Check that these are the sets that you mean: {}.\n", join_words(sets));
  if (on_engine) {
    text += fmt::format(
        "Against {}, outputs differ by {:.1e} of their size, and after {} the loss by {:.1e} and "
        "the weights by {:.1e} of the way moved.\n",
        capture.framework, number_from(capture.check.at("outputs")),
        count_of(capture.check.at("steps").get<std::size_t>(), "step"),
        number_from(capture.check.at("loss")), number_from(capture.check.at("weights")));
  }
  if (!capture.obstacles.empty()) text += "deepassay's faster engine cannot stand in for it:\n";
  for (const std::string& obstacle : capture.obstacles)
    text += fmt::format("  - {}\n", printable(obstacle));
  for (const std::string& note : capture.notes) text += fmt::format("Note: {}.\n", printable(note));
  return text +
         "Next, try 'deepassay check', 'deepassay train' and 'deepassay mutate --dry-run'.\n";
}

Exit init_from_script(const CommonFlags& common, const InitFlags& flags) {
  const Path file = common.project_file();
  const Path files = make_folder_of(file) / (file.stem().string() + "-captured");
  if (exists(files) && !flags.force && !flags.script.as_program)
    throw InputError("{}: exists already; choose another --project, or replace it with --force",
                     files.string());
  const Capture capture = capture_script(flags.script, files, common.program_host());
  write_atomically(file, capture.text);
  print_result(common,
               {{"format_version", result_format_version},
                {"kind", "init"},
                {"project", file.string()},
                {"guesses", capture.notes},
                {"route", capture.route},
                {"framework", capture.framework},
                {"rows", capture.rows},
                {"not_carried_over", capture.obstacles},
                {"check", capture.check}},
               capture_text(capture, file));
  return Exit::done;
}

StarterProject fit_to_data(const StarterRequest& request, const Path& file) {
  const Path folder = make_folder_of(file);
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
  if (!flags.script.script.empty()) return init_from_script(common, flags);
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
