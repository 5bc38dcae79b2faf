#include "methods/metamorphic/lab.hpp"

#include <algorithm>

#include "core/hash.hpp"
#include "core/interrupt.hpp"
#include "core/mapping.hpp"
#include "core/parallel.hpp"
#include "core/platform.hpp"
#include "core/process/temporary_folder.hpp"
#include "core/registry.hpp"
#include "methods/metamorphic/sets.hpp"
#include "project/program/launch.hpp"

namespace deepassay::metamorphic {
namespace {

/// Raise it when a trial of the same name comes to mean something else.
constexpr int trial_version = 1;

std::string entry_name(const std::string& key) { return key + ".trial"; }

std::string query_name(const NamedSet& query) {
  return digest_of(query.name + query.data->digest());
}

DataFiles read_files(const Setting& section, const Subject& subject) {
  if (section.is_null()) return {};
  if (!subject.program || !subject.program->is_script())
    section.fail("it is for scripts; this project's data are those under 'data'");
  DataFiles files(section, *subject.program);
  if (std::ranges::all_of(files.tables(), [&](const Table& table) {
        return std::ranges::count(files.unread(), table.name) > 0;
      })) {
    section.fail(
        "{} was not seen to open any of them; if a library does, list them under "
        "'program: raw_files' too",
        subject.program->name());
  }
  return files;
}

/// Fingerprints are compared between trials, so the processor is part of it.
std::string key_of(const Subject& subject, const DataFiles& files, const engine::Device& device) {
  std::string parts = fmt::format("{} {} {} {} {}", trial_version, studied_job(subject).key(device),
                                  subject.seed, files.description(), cpu_type());
  for (const NamedSet& set : subject.sets) parts += set.data->digest();
  return subject.program ? parts + hook_digest() : parts;
}

/// Holds one of the workers.
class Turn {
 public:
  explicit Turn(std::counting_semaphore<>& workers) : workers_(workers) { workers_.acquire(); }
  ~Turn() { workers_.release(); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  std::counting_semaphore<>& workers_;
};

}  // namespace

Lab::Lab(const Subject& subject, const Setting& files, Store& store, engine::Device device,
         int workers)
    : subject_(subject),
      store_(store),
      device_(device),
      files_(read_files(files, subject)),
      tables_(has_files() ? files_.tables() : tables_of(subject)),
      subject_key_(key_of(subject, files_, device)),
      workers_(subject.program && subject.program->runs_alone ? 1 : workers),
      free_workers_(workers_) {}

void Lab::expect(const std::vector<NamedSet>& queries) {
  for (const NamedSet& query : queries) {
    if (find_named(queries_, query_name(query)) == nullptr)
      queries_.push_back({query_name(query), query.data});
  }
}

Trial Lab::settled(Trial trial) const {
  if (trial.length == Length::none && has_steps(subject_)) return trial;
  const bool is_part = trial.length == Length::epoch || trial.length == Length::five_epochs;
  const bool covers_all = is_part && !trial.inspects &&
                          subject_.recipe.epochs <= (trial.length == Length::epoch ? 1 : 5);
  if (covers_all || (trial.length != Length::brief && !has_steps(subject_)))
    trial.length = Length::whole;
  trial.evaluates = trial.evaluates || trial.length == Length::whole;
  return trial;
}

std::string Lab::key(const Trial& trial) const {
  const Trial run = settled(trial);
  return digest_of(fmt::format("{} {} {} {} {} {} {}", subject_key_, static_cast<int>(run.length),
                               run.evaluates, run.inspects, run.seed, run.repeat, run.name));
}

bool Lab::is_stored(const Trial& trial) const {
  return store_.load(entry_name(key(trial))).has_value();
}

Trial Lab::trained_trial() const {
  return subject_.file_weights.empty() ? Trial() : Trial{.length = Length::none, .evaluates = true};
}

const Observation& Lab::observe(const Trial& trial) {
  return observe(settled(trial), key(trial), key(trial) == key(trained_trial()));
}

std::vector<const Observation*> Lab::observe_all(const std::vector<Trial>& trials) {
  std::vector<const Observation*> seen(trials.size());
  for_each_index(trials.size(), workers_, [&](std::size_t i) { seen[i] = &observe(trials[i]); });
  return seen;
}

const Observation& Lab::trained() {
  const Observation& seen = observe(trained_trial());
  if (seen.divergence || !seen.test.finite) throw Undecided("the model's outputs are not finite");
  return seen;
}

const Answers& Lab::answers(const NamedSet& query) {
  const std::string name = query_name(query);
  if (trained().answers.contains(name)) return trained().answers.at(name);
  // The training was stored before this question came up.
  const Trial again = settled({.length = Length::none});
  return observe(again, digest_of(key(again) + join_words(names_of(queries_))), true)
      .answers.at(name);
}

const Observation& Lab::observe(const Trial& trial, const std::string& key, bool answers_queries) {
  std::unique_lock lock(mutex_);
  std::shared_future<Observation>& place = observed_[key];
  if (!place.valid()) {
    place = std::async(std::launch::deferred, [=, this] {
      if (const std::optional<Entry> stored = store_.load(entry_name(key))) {
        ++reused_;
        return Observation::of(*stored);
      }
      Observation seen = run(trial, key, answers_queries);
      require_mapped_files_unchanged();
      store_.save(entry_name(key), seen.entry());
      ++run_;
      return seen;
    });
  }
  const std::shared_future<Observation> future = place;
  lock.unlock();
  return future.get();
}

// Unchanged trials get copies too, so that two trials differ in nothing but their values.
void Lab::change_data(Errand& errand, const Path& folder) const {
  std::vector<Table> changed = tables_;
  if (errand.trial.change) std::ranges::for_each(changed, errand.trial.change);
  if (has_files()) {
    errand.files = files_.write_copies(changed, folder);
    return;
  }
  errand.subject = with_tables(subject_, tables_, changed);
  if (errand.trial.length != Length::brief || (subject_.program && subject_.program->is_script()))
    return;
  errand.subject.sets[Subject::train_index].data =
      rows_of(*errand.subject.train(), spread_rows(*subject_.train(), subject_.task, brief_rows));
}

Observation Lab::run(const Trial& trial, const std::string& key, bool answers_queries) {
  Errand errand{trial, subject_, key};
  if (answers_queries) errand.queries = queries_;
  if (trial.length == Length::none)
    errand.weights = subject_.file_weights.empty() ? trained().weights : subject_.file_weights;
  const Turn turn(free_workers_);
  throw_if_interrupted();
  const TemporaryFolder folder;
  change_data(errand, folder.path());
  Observation seen = subject_.program ? run_by_program(errand) : run_natively(errand, device_);
  if (trial.length != Length::whole || !answers_queries) seen.weights.clear();
  return seen;
}

}  // namespace deepassay::metamorphic
