#include "cli/session.hpp"
#include "formats/bytes.hpp"
#include "formats/yaml.hpp"
#include "methods/metamorphic/checks/watched.hpp"
#include "project/init/project_update.hpp"
#include "project/init/draft.hpp"

namespace deepassay::cli {
namespace {

/// Paths in the file are resolved through its folder, so that must exist before they are checked.
Path make_folder_of(const Path& file) {
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  require_folder(folder, "--project");
  std::filesystem::create_directories(folder);
  return folder;
}

/// The project file as `init` finds it.
class ProjectFile {
 public:
  explicit ProjectFile(Path path) : path_(std::move(path)) {
    if (!exists(path_)) return;
    bytes_ = read_file(path_, max_data_bytes);
    // A file that cannot be read is refused, since replacing it would drop its gates.
    content_ = parse_yaml(bytes_, path_.string());
    if (!content_.is_map() && path_.extension() != ".yaml" && path_.extension() != ".yml")
      throw InputError("{}: is not a project file, and would be lost; choose another --project",
                       path_.string());
  }

  const Setting& content() const { return content_; }

  /// `fresh`, with the user's sections other than those `replaced`.
  std::string updated(const std::string& fresh, Names replaced) const {
    // An order of classes that was guessed for one model would mislead another.
    if (bytes_.find(starter::guessed_classes) != std::string::npos)
      replaced.emplace_back("classes");
    return content_.is_map() ? update_project(decode_text(bytes_), fresh, replaced) : fresh;
  }

  /// Returns a line that says where the earlier content went, or nothing if it had none to lose.
  std::string write(const std::string& text) const {
    if (text == bytes_) return "";
    Path copy = path_.string() + ".old";
    for (int number = 2; exists(symlink_status(copy)); ++number)
      copy = fmt::format("{}.old{}", path_.string(), number);
    if (!bytes_.empty()) copy_file(path_, copy);
    write_atomically(path_, text);
    if (bytes_.empty()) return "";
    return fmt::format("{}The earlier file is saved as {}.\n",
                       content_.is_map() ? "Its other sections are kept. " : "", copy.string());
  }

 private:
  Path path_;
  std::string bytes_;
  Setting content_;
};

/// They say what is trained and on which data, so they do not fit another subject.
Names subject_sections() {
  return {"program", "model", "data", "preprocess", "preprocess_targets", "task", "training"};
}

/// The user's metric fits the same task, the epochs the same model, and further sets the same data.
Names outdated_sections(const Setting& earlier, const std::string& fresh) {
  const Json before = earlier.is_map() ? as_written(earlier) : Json::object();
  const Json after = as_written(parse_yaml(fresh, "the new project"));
  const auto is_same = [&](const char* place) {
    const Json::json_pointer pointer(place);
    return before.value(pointer, Json()) == after.value(pointer, Json());
  };
  Names outdated = subject_sections();
  if (!is_same("/task")) outdated.emplace_back("metric");
  if (is_same("/model") && is_same("/task") && is_same("/training/start"))
    std::erase(outdated, "training");
  if (is_same("/data/train") && is_same("/data/test")) std::erase(outdated, "data");
  return outdated;
}

std::string route_text(const EngineCopy& copy) {
  const std::string name = printable(copy.program->name());
  if (!copy.is_usable()) {
    std::string text = fmt::format(
        "Each training will run {} itself{}\n", name,
        copy.obstacles.empty() ? "." : ". deepassay's faster engine cannot stand in for it:");
    for (const std::string& obstacle : copy.obstacles)
      text += fmt::format("  - {}\n", printable(obstacle));
    return text;
  }
  std::string text = fmt::format(
      "Retraining will use deepassay's faster engine, which repeats the first {} of {} and ends "
      "where it does:\n",
      count_of(copy.check.at("steps").get<std::size_t>(), "step"), name);
  for (const Json& spread : copy.check.at("final"))
    text += fmt::format(
        "  - test {}: the script has {:.3g}, and the engine's range is {:.3g} to {:.3g}\n",
        spread.at("measure").get<std::string>(), number_from(spread.at("script")),
        number_from(spread.at("lowest")), number_from(spread.at("highest")));
  return text;
}

Exit init_from_script(const CommonFlags& common, const ScriptRequest& request) {
  const Path path = common.project_file();
  const Path folder = absolute(make_folder_of(path));
  const ProjectFile file(path);
  Names replaced = subject_sections();
  replaced.emplace_back("augment");
  const std::string project = file.updated(
      "# The script is read again whenever it changes, or anything that it reads does.\n" +
          to_yaml(script_sections(request, folder, file.content())),
      replaced);
  const EngineCopy copy = engine_copy(common, parse_yaml(project, "--from-script").at("program"));
  const Json& description = copy.program->description;
  const std::string kept = file.write(project);

  Json rows = Json::object();
  Names sets;
  for (const auto& [name, set] : description.at("sets").items()) {
    rows[name] = set.at("rows");
    sets.push_back(
        fmt::format("{} ({})", name, count_of(set.at("rows").get<std::size_t>(), "row")));
  }
  std::string text = fmt::format("Wrote {}, which tests {}.\n{}", path.string(),
                                 printable(copy.program->name()), kept);
  text += fmt::format("Check that these are the sets that you mean: {}.\n", join_words(sets));
  text += route_text(copy);
  for (const Json& note : description.at("notes"))
    text += fmt::format("Note: {}.\n", printable(note.get<std::string>()));
  const Json faults = description.value("findings", Json::array());
  for (const Json& fault : faults)
    text += fmt::format("Fault: {}\n", printable(metamorphic::describe_seen_fault(fault)));
  print_result(
      common,
      {{"format_version", result_format_version},
       {"kind", "init"},
       {"project", path.string()},
       {"guesses", description.at("notes")},
       {"route", copy.is_usable() ? "engine" : "program"},
       {"framework", description.at("framework")},
       {"rows", rows},
       {"not_carried_over", copy.obstacles},
       {"check", copy.check},
       {"faults", faults}},
      text + "Next, try 'deepassay check', 'deepassay metamorphic' and 'deepassay run'.\n");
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
    throw InputError("{}: exists already; choose another with --project, or update it with --force",
                     file.string());
  }
  if (!flags.script.script.empty()) return init_from_script(common, flags.script);
  flags.data.test_only = flags.data.train.inputs.empty() && !flags.data.test.inputs.empty();
  if (flags.data.test_only) flags.data.train = flags.data.test;
  const bool has_data = !flags.data.train.inputs.empty();
  const StarterProject project =
      has_data ? fit_to_data(flags.data, file) : StarterProject{template_project()};
  const ProjectFile earlier(file);
  const Names replaced = outdated_sections(earlier.content(), project.text);
  const std::string kept = earlier.write(earlier.updated(project.text, replaced));
  std::string text =
      fmt::format("Wrote {}{}.\n{}", file.string(), has_data ? ", for " + project.task : "", kept);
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
