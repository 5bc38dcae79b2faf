#include "methods/context.hpp"

#include <algorithm>
#include <iostream>

#include "core/platform.hpp"
#include "core/process/process.hpp"
#include "methods/subject_summary.hpp"
#include "project/keys.hpp"
#include "project/presentation.hpp"
#include "project/retraining.hpp"
#include "project/sections/program_section.hpp"
#include "report/progress.hpp"
#include "report/secrets.hpp"
#include "training/engine_copy/spread.hpp"
#include "training/runners/slurm/slurm_runner.hpp"

namespace deepassay {
namespace {

/// A command that uses Slurm may run on a login node, whose cores are not ours to fill.
constexpr int most_workers_on_a_login_node = 4;

bool has_same_content(const Setting& one, const Setting& other) {
  return one.kind == other.kind && one.name == other.name && one.scalar == other.scalar &&
         std::ranges::equal(one.children, other.children, has_same_content);
}

KeepWeights weights_to_keep(const Arguments& arguments, const Setting& section) {
  check_keys(section, keys_of("store"));
  const Setting* key = section.find("keep_weights");
  const std::string word = key != nullptr ? key->word(enum_names(KeepWeights{})) : "all";
  return read_json<KeepWeights>(arguments.value("--keep-weights").value_or(word));
}

}  // namespace

struct Context::Opened {
  /// Whether loading `other` anew would give the same project.
  bool serves(const Setting& other, Purpose wanted, Route wanted_route) const {
    if (!has_same_content(file, other)) return false;
    if (wanted_route == Route::script ? is_engine_copy
                                      : route == Route::script && allows_engine_copy(file))
      return false;
    if (wanted == purpose || purpose != Purpose::as_data_allow) return wanted == purpose;
    const Subject& subject = project.subject;
    if (wanted == Purpose::training) return subject.has_training_set;
    // A model file that is only evaluated is loaded without its optimiser and its starting point.
    return !(project.imported && subject.has_training_set);
  }

  Setting file;
  Purpose purpose = Purpose::training;
  Route route = Route::fastest;
  bool is_engine_copy = false;
  Project project;
  std::optional<Names> profile;
  std::unique_ptr<Trainer> trainer;
};

struct Context::Shared {
  struct SlurmRun {
    std::optional<cluster::Supervisor> supervisor;
    bool is_configured = false;
  };

  Application application;
  std::shared_ptr<SlurmRun> slurm;
  std::optional<engine::Device> device;
  std::optional<Store> store;
  std::optional<Setting> file;
  std::vector<std::shared_ptr<Opened>> projects;
  std::size_t damaged_entries_told = 0;
  report::ProgressDisplay display{std::cerr, stderr_is_terminal()};
};

Context::Context(Arguments arguments, Application application)
    : arguments_(std::move(arguments)), options_(arguments_), shared_(std::make_shared<Shared>()) {
  shared_->application = std::move(application);
  shared_->slurm = std::make_shared<Shared::SlurmRun>();
}

Context::~Context() = default;
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;

Context Context::with(Arguments arguments) const {
  Context other(std::move(arguments), shared_->application);
  other.shared_->slurm = shared_->slurm;
  return other;
}

Context Context::for_step(Arguments arguments,
                          std::vector<std::shared_ptr<const Result>> earlier) const {
  Context step(std::move(arguments), {});
  step.shared_ = shared_;
  step.opened_ = opened_;
  step.earlier_ = std::move(earlier);
  return step;
}

Arguments Context::parse(const Names& words) const { return shared_->application.parse(words); }

const engine::Device& Context::device() const {
  if (shared_->device) return *shared_->device;
  // The GPU of Slurm's tasks need not exist on this machine.
  return shared_->device.emplace(options_.uses_slurm ? engine::Device::named(options_.device)
                                                     : engine::Device::parse(options_.device));
}

Store& Context::store() const {
  return shared_->store ? *shared_->store : shared_->store.emplace(options_.store_folder);
}

void Context::announce(std::string_view news) { std::cerr << news << '\n'; }

const Setting& Context::project_file() const {
  if (shared_->file) return *shared_->file;
  return shared_->file.emplace(read_project_file(options_.project_file));
}

bool Context::has_project_file() const { return exists(options_.project_file); }

Setting Context::section(std::string_view name, const Options& options) const {
  const Setting& file = opened_ ? opened_->project.file : project_file();
  const Setting* found = file.find(name);
  return arguments_.override_keys(
      found != nullptr ? *found : Setting{.place = fmt::format("{}: {}", file.place, name)},
      options);
}

void Context::open(Purpose purpose, Route route) { open(project_file(), purpose, route); }

void Context::open(Setting file, Purpose purpose, Route route) {
  runner_.reset();
  const auto found = std::ranges::find_if(
      shared_->projects, [&](const auto& opened) { return opened->serves(file, purpose, route); });
  const std::shared_ptr<Opened> loaded = found != shared_->projects.end() ? *found : nullptr;
  // The first project serves the whole run. A second is freed as soon as a step has no use for it.
  if (shared_->projects.size() > 1 && shared_->projects.back() != loaded)
    shared_->projects.pop_back();
  if (loaded) {
    opened_ = loaded;
    if (purpose == Purpose::training && project().imported) require_retrainable(project());
    return;
  }
  // Mistakes in these options should show before the data are read.
  options_.conventions();
  device();
  store();
  shared_->application.check_section_names(file);
  opened_ = load(std::move(file), purpose, route);
  weights_to_keep(arguments_, section("store"));
  shared_->application.check_sections(*this);
  if (shared_->projects.empty()) print_warnings(project().warnings);
  require_folder(options_.out_folder, "--out");
  shared_->projects.push_back(opened_);
}

std::shared_ptr<Context::Opened> Context::load(Setting file, Purpose purpose, Route route) const {
  const EngineCopy copy = route == Route::fastest && allows_engine_copy(file)
                              ? engine_copy(file.at("program"))
                              : EngineCopy();
  Project project = make_project(copy.is_usable() ? with_copy(file, copy) : file,
                                 options_.project_folder, purpose, options_.program_host());
  if (copy.is_usable()) {
    project.program = copy.program;
    present(project);
    std::ranges::copy(notes_on_script(*copy.program), std::back_inserter(project.warnings));
  }
  if (const auto seed = options_.seed()) project.subject.seed = static_cast<std::uint64_t>(*seed);
  return std::make_shared<Opened>(
      Opened{std::move(file), purpose, route, copy.is_usable(), std::move(project)});
}

void Context::cheapen(const std::function<Names(Project&)>& change) {
  runner_.reset();
  // Other steps of a run still need the whole project.
  auto cheap = std::make_shared<Opened>(
      Opened{opened_->file, opened_->purpose, opened_->route, opened_->is_engine_copy, project()});
  cheap->profile = change(cheap->project);
  opened_ = std::move(cheap);
}

const Project& Context::project() const { return opened_->project; }

const std::optional<Names>& Context::profile() const { return opened_->profile; }

Trainer& Context::trainer() const {
  if (!opened_->trainer) opened_->trainer = make_trainer(subject(), store(), device());
  return *opened_->trainer;
}

Runner& Context::runner() const {
  if (runner_) return *runner_;
  LocalRunner::Options settings{
      .workers = options_.workers(),
      .device = device(),
      .keep_weights = weights_to_keep(arguments_, section("store")),
      .on_progress = [&display = shared_->display](const Progress& now) { display.show(now); }};
  if (!options_.uses_slurm) return *(runner_ = std::make_unique<LocalRunner>(store(), settings));
  settings.workers = std::min(usable_cores(), most_workers_on_a_login_node);
  runner_ = std::make_unique<cluster::SlurmRunner>(
      [this]() -> cluster::Supervisor& { return supervisor(); }, store(), settings,
      cluster::TaskProject{.path = absolute(options_.project_file),
                           .base = absolute(options_.project_folder / "."),
                           .store = absolute(options_.store_folder),
                           .file = cluster::file_for_tasks(project(), opened_->file),
                           .purpose = opened_->purpose,
                           .seed = subject().seed,
                           .device = options_.device,
                           .keep_weights = settings.keep_weights});
  return *runner_;
}

std::shared_ptr<const Model> Context::studied_model(std::vector<engine::ProbedLayer> layers) const {
  const Job job = studied_job(subject());
  if (job.trains()) {
    runner().run(subject(), {&job, 1}, "training", [](std::size_t, const Instance& instance) {
      if (instance.status == Instance::Status::trained) return;
      throw RunError("the model {} in training ({}); see 'deepassay train'",
                     enum_name(instance.status), instance.reason);
    });
  }
  return trainer().model(job, std::move(layers));
}

Names Context::project_flags() const {
  Names flags;
  for (const char* flag :
       {"--project", "--project-folder", "--out", "--store", "--seed", "--device"}) {
    if (const auto value = arguments_.value(flag)) flags.insert(flags.end(), {flag, *value});
  }
  return flags;
}

EngineCopy Context::engine_copy(const Setting& section) const {
  const auto check_spread = [&](const Subject& copy) {
    const bool is_login_node = options_.uses_slurm;
    LocalRunner local(
        store(), {.workers = is_login_node ? std::min(usable_cores(), most_workers_on_a_login_node)
                                           : options_.workers(),
                  .device = engine::Device::parse(is_login_node ? "cpu" : options_.device),
                  .on_progress = [&](const Progress& now) { shared_->display.show(now); }});
    return measure_spread(copy, local);
  };
  return copy_script(section, options_.project_folder, options_.program_host(), check_spread);
}

Setting Context::with_engine_copy(Setting file) const {
  if (!allows_engine_copy(file)) return file;
  const EngineCopy copy = engine_copy(file.at("program"));
  if (!copy.is_usable()) return file;
  return with_copy(std::move(file), copy);
}

cluster::Supervisor& Context::supervisor() const {
  auto& [supervisor, is_configured] = *shared_->slurm;
  if (supervisor && is_configured) return *supervisor;
  cluster::SlurmSettings settings =
      cluster::read_settings(has_project_file() ? section("slurm") : Setting());
  settings.cpus = options_.jobs().value_or(settings.cpus);
  if (options_.device.starts_with("cuda") && !settings.gpus) settings.gpus = "1";
  if (!supervisor) {
    store();  // This refuses a folder that is no store, before the ledger is written into it.
    Names words = arguments_.words;
    std::erase(words, "--detach");
    supervisor.emplace(
        cluster::Ledger::of(options_.store_folder, words, std::filesystem::current_path()), words,
        arguments_.has("--detach"));
  }
  supervisor->configure(std::move(settings));
  is_configured = true;
  return *supervisor;
}

void Context::carry_on_slurm_run() const {
  const std::string run = environment_value(cluster::run_variable);
  if (options_.uses_slurm && !run.empty()) shared_->slurm->supervisor.emplace(cluster::Ledger(run));
}

cluster::Supervisor* Context::started_supervisor() const {
  std::optional<cluster::Supervisor>& supervisor = shared_->slurm->supervisor;
  return supervisor ? &*supervisor : nullptr;
}

Json Context::finished_json(ProjectResult& result) const {
  const std::size_t damaged = shared_->store ? shared_->store->damaged_entries() : 0;
  if (const std::size_t told = std::exchange(shared_->damaged_entries_told, damaged);
      damaged > told) {
    print_warnings({fmt::format("found {} in the store; what they held is computed again",
                                count_of(damaged - told, "damaged entry", "damaged entries"))});
  }
  result.timing.seconds = watch_.seconds();
  if (!opened_) return result_json(result);
  result.has_project = true;
  const RunCounts counts = runner_ ? runner_->counts() : RunCounts();
  result.instances_trained += counts.trained;
  result.instances_reused += counts.reused;
  result.subject = summarize_subject(project());
  result.warnings.insert(result.warnings.begin(), project().warnings.begin(),
                         project().warnings.end());
  Json json = result_json(result);
  if (project().program) report::hide_environment(project().program->environment, json);
  return json;
}

void print_warnings(const Names& warnings) {
  for (const std::string& warning : warnings)
    std::cerr << "warning: " << printable(warning) << '\n';
}

void require_other_file(const Path& target, const std::vector<Path>& read) {
  std::error_code ignored;
  if (is_directory(target, ignored))
    throw InputError("{}: is a folder; name a file to write", target.string());
  for (const Path& source : read) {
    if (equivalent(target, source, ignored)) {
      throw InputError("{}: is also read, and would be lost; write to another file",
                       target.string());
    }
  }
}

}  // namespace deepassay
