#include <fstream>

#include "cli/pages.hpp"
#include "core/input_files.hpp"
#include "core/outputs.hpp"
#include "formats/yaml.hpp"
#include "methods/localization/deepfault_files.hpp"
#include "methods/localization/results.hpp"

namespace deepassay::cli {
namespace {

/// DeepFault's tool names a model by the stem of its .json and .h5 files.
Path model_file(const Path& given) {
  const Path described = given.string() + ".json";
  return !is_regular_file(given) && exists(described) ? described : given;
}

/// Without a project file, the data set's own files and the tool's scaling.
Setting project_for(const CommonFlags& common, const LocalizeFlags& flags) {
  const bool has_project = common.project || exists(common.project_file());
  if (!flags.data && (has_project || (flags.models.empty() && !flags.dataset)))
    return read_project_file(common.project_file());
  if (flags.models.empty()) throw InputError("without a project file, name a model with --model");
  if (!flags.data) {
    throw InputError(
        "there is no project file, and data are never downloaded; name a folder of MNIST's idx "
        "files or CIFAR-10's binary batches with --data, or run 'deepassay init'");
  }
  return parse_yaml(fmt::format("{{data: {{test: {}}}, preprocess: [{{divide: 255}}]}}",
                                yaml_string(absolute(*flags.data).string())),
                    "--data");
}

/// The project with one of the models of --model, or with its own.
class Network {
 public:
  Network(const CommonFlags& common, const LocalizeFlags& flags, std::size_t index)
      : session(common, Purpose::evaluation,
                flags.models.empty()
                    ? project_for(common, flags)
                    : with_model(with_engine_copy(common, project_for(common, flags)),
                                 {model_file(flags.models[index])})),
        settings_(localization::read_settings(
            with_flags(session.project().section("localization"), flags.settings),
            session.subject(), common.conventions(), flags.experiment)),
        workers_(common.workers()) {
    if (flags.experiment)
      settings_ = localization::experiment_settings(settings_, session.subject());
    localization::counted_layers(session.subject().graph);  // Refused before any training.
  }

  localization::Study study() {
    return {session.subject(), session.studied_weights(), settings_, session.device(), workers_};
  }

  std::string name() const {
    if (!session.project().imported) return "model";
    const Setting& model = session.project().file.at("model");
    return Path((model.is_map() ? model.at("file") : model).text()).stem().string();
  }

  Session session;

 private:
  localization::Settings settings_;
  int workers_;
};

/// A log may be the user's, since it only grows. Any other file would be damaged.
void require_log(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  std::error_code ignored;
  if (is_input(path) || is_directory(path, ignored) ||
      (is_regular_file(path, ignored) && std::find(std::istreambuf_iterator<char>(file), {},
                                                   '\0') != std::istreambuf_iterator<char>()))
    throw InputError("{}: is also read, or is no text file; write the log to another",
                     path.string());
}

void append_to_log(const Path& path, const Json& result) {
  require_log(path);
  std::error_code ignored;
  if (path.has_parent_path()) create_directories(path.parent_path(), ignored);
  std::ofstream log(path, std::ios::app);
  log << fmt::format("Settings: {}\nSeed: {}\n{}Seconds: {:.2f}\n\n",
                     to_text(result.at("settings")), to_text(result.at("subject").at("seed")),
                     result_text(result), number_from(result.at("timing").at("seconds")))
      << std::flush;
  if (!log) throw RunError("{}: the log cannot be written", path.string());
}

Json localize(const CommonFlags& common, const LocalizeFlags& flags, const Path& tool_folder) {
  Network network(common, flags, 0);
  const localization::Study study = network.study();
  const std::vector<localization::Finding> findings = localization::find_suspects(study);
  const std::vector<NewInput> failures = localization::stored_failures(findings);
  Json body = localization::localization_result(study, findings);
  body["saved_failures"] = failures.size();
  body.update(save_failures(network.session.project(), study.settings.set, study.spaces, failures,
                            common.out_folder() / "localization"));
  if (flags.exports()) {
    localization::export_findings(
        study, findings,
        {tool_folder, flags.dataset.value_or("data"), network.name(), flags.save_synthesized});
  }
  body["csv_folder"] = flags.exports() ? Json(tool_folder.string()) : Json();
  return network.session.result("localization", body);
}

Json run_experiment(const CommonFlags& common, const LocalizeFlags& flags) {
  const Stopwatch watch;
  const Path runs_file = common.out_folder() / "localization_experiment.csv";
  std::string runs(localization::runs_header);
  Json result;
  std::size_t count = 0;
  for (std::size_t index = 0; index < std::max<std::size_t>(1, flags.models.size()); ++index) {
    Network network(common, flags, index);
    const localization::Study study = network.study();
    const std::vector<localization::Series> all = localization::run_experiment(study);
    if (index == 0) {
      result = network.session.result("localization_experiment",
                                      {{"settings", localization::describe_settings(study)}});
    }
    result["networks"].push_back(localization::describe_network(network.name(), study, all));
    for (const Json& series : result["networks"].back().at("series")) {
      count += series.at("classes").at("runs").get<std::size_t>() +
               series.at("pairs").at("runs").get<std::size_t>();
    }
    runs += localization::runs_csv(network.name(), study, all);
  }
  write_output(runs_file, runs);
  result["tests"] = localization::compare_kinds_of_error(result.at("networks"));
  result["runs"] = count;
  result["runs_file"] = runs_file.string();
  result["timing"]["seconds"] = watch.seconds();
  return result;
}

}  // namespace

Exit run_localize(const CommonFlags& common, const LocalizeFlags& flags) {
  if (flags.models.size() > 1 && !flags.experiment)
    throw InputError("--model is given {} times; only --experiment takes several",
                     flags.models.size());
  for (const Path& model : flags.models) {
    if (!exists(model_file(model)))
      throw InputError("--model: there is no file {0}, nor {0}.json", model.string());
  }
  const Path tool_folder = common.out_folder() / "experiment_results";
  for (const Path& model : flags.models) protect_input(model_file(model));
  if (flags.logfile) require_log(*flags.logfile);
  const Json result =
      flags.experiment ? run_experiment(common, flags) : localize(common, flags, tool_folder);
  publish(common, result);
  if (flags.logfile || flags.exports())
    append_to_log(flags.logfile.value_or(tool_folder / "result.log"), result);
  return Exit::done;
}

}  // namespace deepassay::cli
