#include "cli/session.hpp"

#include <charconv>

#include "cli/placement.hpp"
#include "training/runners/slurm/order.hpp"
#include "training/runners/slurm/slurm_runner.hpp"
#include "core/platform.hpp"
#include "core/registry.hpp"
#include "app/gates/gates.hpp"
#include "app/gates/profile.hpp"
#include "methods/generation/settings.hpp"
#include "methods/repair/repair.hpp"
#include "methods/strengthening/strengthen.hpp"
#include "methods/localization/settings.hpp"
#include "methods/metamorphic/settings.hpp"
#include "methods/mutation/file_score.hpp"
#include "project/program/extension.hpp"
#include "report/secrets.hpp"
#include "training/engine_copy/spread.hpp"
#include "project/sections/program_section.hpp"

namespace deepassay::cli {
namespace {

Project make_on_route(const CommonFlags& flags, Purpose purpose, Setting file, Route route) {
  const EngineCopy copy = route == Route::fastest && allows_engine_copy(file)
                              ? engine_copy(flags, file.at("program"))
                              : EngineCopy();
  if (copy.is_usable()) {
    file = with_copy(std::move(file), copy);
  } else if (copy.program && purpose == Purpose::evaluation) {
    file.at("program").fail(
        "this command needs the model on deepassay's engine, which cannot stand in for {}: {}. "
        "Save the model, and write another project for it with 'deepassay init'",
        copy.program->name(), copy.obstacles.at(0));
  }
  Project project =
      make_project(std::move(file), flags.project_folder(), purpose, flags.program_host());
  project.program = copy.is_usable() ? copy.program : project.subject.program;
  if (copy.is_usable())
    std::ranges::copy(notes_on_script(*copy.program), std::back_inserter(project.warnings));
  return project;
}

Project open_project(const CommonFlags& flags, Purpose purpose, Setting file, Route route) {
  if (flags.pull_request) file = gating::with_profile_campaign(std::move(file));
  Project project = make_on_route(flags, purpose, std::move(file), route);
  localization::check_keys(project.section("localization"));
  generation::check_keys(project.section("generation"));
  metamorphic::read_settings(project.section("metamorphic"), flags.project_folder());
  improve::check_strengthen_keys(project.section("strengthen"));
  improve::check_repair_keys(project.section("repair"));
  gating::check_profile_keys(project.section("pull_request"));
  cluster::read_settings(project.section("slurm"));
  gating::read_gates(project.section("gates"), {});
  if (flags.seed) project.subject.seed = static_cast<std::uint64_t>(*flags.seed);
  if (!flags.collect) print_warnings(project.warnings);
  return project;
}

std::string weights_to_keep(const CommonFlags& flags, const Setting& section) {
  section.allow_only({"keep_weights"});
  const Setting* setting = section.find("keep_weights");
  return flags.keep_weights.value_or(
      setting != nullptr ? setting->word({"all", "originals", "none"}) : "all");
}

/// With the project file's keys. The recipe's own JSON is internal.
Json describe_training(const Subject& subject) {
  const Recipe& recipe = subject.recipe;
  Json json{{"epochs", recipe.epochs},
            {"batch_size", recipe.batch_size},
            {"optimizer", recipe.optimizer.name},
            {"learning_rate", recipe.optimizer.learning_rate},
            {"loss", recipe.loss.name},
            {"early_stopping", recipe.early_stopping.enabled()}};
  // What a program does not tell is not known.
  for (const char* key : {"epochs", "batch_size", "optimizer", "learning_rate", "loss"}) {
    if (subject.program && std::ranges::count(subject.program->adjustable, key) == 0)
      json[key] = nullptr;
  }
  return json;
}

std::string_view trainer_of(const Subject& subject) {
  if (!subject.program) return "engine";
  return subject.program->is_script() ? "script" : "command";
}

Json model_file_of(const Project& project) {
  if (!project.imported || project.program) return nullptr;
  const Setting& model = project.file.at("model");
  return Path((model.is_map() ? model.at("file") : model).text()).filename().string();
}

Json describe_subject(const Project& project) {
  const Subject& subject = project.subject;
  Json described{{"task", subject.task.is_classification() ? "classification" : "regression"},
                 {"metric", subject.metric.name},
                 {"metric_label", subject.metric.label(subject.task)},
                 {"lower_is_better", subject.metric.type().lower_is_better},
                 {"parameters", parameter_count(subject.graph)},
                 {"training", describe_training(subject)},
                 {"program", project.program ? Json(project.program->name()) : Json()},
                 {"trainer", trainer_of(subject)},
                 {"model_file", model_file_of(project)},
                 {"file_saw_test_rows", project.file_saw_test_rows},
                 {"retrained_as", project.imported ? project.imported->retrained_as : Names()},
                 {"seed", subject.seed}};
  for (const auto& own : subject.extensions)
    described["extensions"][own->kind][own->name] = own->digest;
  return described;
}

}  // namespace

int CommonFlags::workers() const {
  constexpr int most_on_a_card = 4;
  if (jobs) return *jobs;
  // Some sites do not confine a task to the cores that it asked for.
  const std::string granted = environment_value("SLURM_CPUS_PER_TASK");
  int cores = usable_cores();
  std::from_chars(granted.data(), granted.data() + granted.size(), cores);
  return std::clamp(cores, 1, std::min(usable_cores(), device == "cpu" ? 4096 : most_on_a_card));
}

bool CommonFlags::uses_slurm() const {
  return runner == "slurm" && environment_value(cluster::task_variable).empty();
}

Path CommonFlags::store_folder() const {
  return store.value_or(project_file().parent_path() / ".deepassay");
}

ProgramHost CommonFlags::program_host() const {
  return {store_folder(), [](const std::string& news) { std::cerr << news << '\n'; }};
}

Conventions CommonFlags::conventions() const {
  if (!compat) return {};
  return get_named(published_conventions(), to_lower(*compat), "--compat tool");
}

Session::Session(const CommonFlags& flags, Purpose purpose)
    : Session(flags, purpose, read_project_file(flags.project_file())) {}

Session::Session(const CommonFlags& flags, Purpose purpose, Setting file, Route route)
    : conventions_(flags.conventions()),
      device_(flags.uses_slurm() ? engine::Device::named(flags.device)
                                 : engine::Device::parse(flags.device)),
      store_(flags.store_folder()),
      project_(open_project(flags, purpose, file, route)),
      profile_notes_(flags.pull_request
                         ? gating::cheapen(project_, store_, device_, flags.workers())
                         : Names()),
      mutation_(
          mutation::read_settings(project_.section("mutation"), project_.subject, conventions_)),
      display_(std::cerr, stderr_is_terminal()),
      runner_(make_runner(flags, purpose, std::move(file))) {
  require_folder(flags.out_folder(), "--out");
  // Originals that learn from a sample of the rows, or from a backbone's features, are no match for
  // the file.
  if (profile_notes_.empty())
    mutation_.file_comparison_set = mutation::set_for_file_comparison(project_);
}

std::unique_ptr<Runner> Session::make_runner(const CommonFlags& flags, Purpose purpose,
                                             Setting given) {
  const std::string keep = weights_to_keep(flags, project_.section("store"));
  LocalRunner::Options options{
      .workers = flags.workers(),
      .device = device_,
      .keep_weights = keep == "originals" ? KeepWeights::originals : KeepWeights::all,
      .on_progress = [this](const Progress& progress) { display_.show(progress); }};
  if (keep == "none") options.keep_weights = KeepWeights::none;
  if (!flags.uses_slurm()) return std::make_unique<LocalRunner>(store_, options);
  // Here it only reads, perhaps on a login node.
  options.workers = std::min(usable_cores(), 4);
  // A task fills in a program's sections itself, but need not look at a script that has a copy.
  if (!subject().program) given = project_.file;
  return std::make_unique<cluster::SlurmRunner>(
      [flags]() -> cluster::Supervisor& { return flags.placement->supervisor(flags); }, store_,
      options,
      Json{{"project", absolute(flags.project_file()).string()},
           {"base", absolute(flags.project_folder() / ".").string()},
           {"file", cluster::pack_setting(given)},
           {"purpose", purpose},
           {"store", absolute(flags.store_folder()).string()},
           {"seed", subject().seed},
           {"device", flags.device},
           {"keep_weights", keep}});
}

Weights Session::studied_weights() {
  const Job job = studied_job(subject());
  if (job.trains()) {
    runner_->run(subject(), {&job, 1}, "training", [](std::size_t, const Instance& instance) {
      if (instance.status == Instance::Status::trained) return;
      throw RunError("the model {} in training ({}); see 'deepassay train'",
                     name_of(instance.status), instance.reason);
    });
  }
  return Executor(subject(), store_, device_, KeepWeights::all).weights(job);
}

Json Session::result(std::string_view kind, const Json& body) const {
  if (const std::size_t damaged = store_.damaged_entries(); damaged > 0) {
    std::cerr << fmt::format("warning: found {} in the store; what they held is computed again\n",
                             count_of(damaged, "damaged entry", "damaged entries"));
  }
  Json json{{"format_version", result_format_version},
            {"kind", kind},
            {"deepassay_version", DEEPASSAY_VERSION},
            {"instances_trained", runner_->counts().trained},
            {"instances_reused", runner_->counts().reused},
            {"timing", {{"seconds", watch_.seconds()}}},
            {"subject", describe_subject(project_)},
            {"warnings", project_.warnings}};
  for (const auto& [key, value] : body.items()) {
    if (key != "warnings") json[key] = value;
  }
  for (const Json& warning : body.value("warnings", Json::array()))
    json["warnings"].push_back(warning);
  if (project_.program) report::hide_environment(project_.program->environment, json);
  return json;
}

EngineCopy engine_copy(const CommonFlags& flags, const Setting& section) {
  const auto check_spread = [&](const Subject& subject) {
    Store store(flags.store_folder());
    report::ProgressDisplay display(std::cerr, stderr_is_terminal());
    LocalRunner runner(
        store, {.workers = flags.uses_slurm() ? std::min(usable_cores(), 4) : flags.workers(),
                .device = engine::Device::parse(flags.uses_slurm() ? "cpu" : flags.device),
                .on_progress = [&](const Progress& progress) { display.show(progress); }});
    return measure_spread(subject, runner);
  };
  return copy_script(section, flags.project_folder(), flags.program_host(), check_spread);
}

Setting with_engine_copy(const CommonFlags& flags, Setting file) {
  if (!allows_engine_copy(file)) return file;
  const EngineCopy copy = engine_copy(flags, file.at("program"));
  if (!copy.is_usable()) return file;
  return with_copy(std::move(file), copy);
}

void require_other_file(const Path& target, const std::vector<Path>& read) {
  std::error_code ignored;
  if (is_directory(target, ignored))
    throw InputError("{}: is a folder; name a file to write", target.string());
  for (const Path& source : read) {
    if (equivalent(target, source, ignored))
      throw InputError("{}: is also read, and would be lost; write to another file",
                       target.string());
  }
}

void print_warnings(const Names& warnings) {
  for (const std::string& warning : warnings)
    std::cerr << "warning: " << printable(warning) << '\n';
}

void print_result(const CommonFlags& flags, const Json& result, std::string_view text) {
  if (flags.collect) {
    flags.collect(result);
    return;
  }
  std::cout << (flags.json ? to_text(result, 2) + "\n" : text) << std::flush;
  if (!std::cout) throw RunError("standard output cannot be written");
}

}  // namespace deepassay::cli
