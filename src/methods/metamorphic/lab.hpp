#pragma once

#include <atomic>
#include <future>
#include <mutex>
#include <semaphore>

#include "methods/metamorphic/data_files.hpp"
#include "methods/metamorphic/errand.hpp"
#include "training/store/store.hpp"

namespace deepassay::metamorphic {

/// Runs the trials of one subject, each at most once, and stores what they showed. Any number of
/// threads may share one.
class Lab {
 public:
  /// `files` is the key of that name. Throws InputError.
  Lab(const Subject& subject, const Setting& files, Store& store, engine::Device device,
      int workers);

  /// What a trial's change is applied to: a script's declared files, or else the subject's sets.
  const std::vector<Table>& tables() const { return tables_; }
  const DataFiles& files() const { return files_; }
  bool has_files() const { return !files_.tables().empty(); }
  int workers() const { return workers_; }

  /// Announces sets that the trained model will be asked about, before any trial, so that its
  /// training answers them too.
  void expect(const std::vector<NamedSet>& queries);

  /// These throw Undecided, Interrupted or RunError.
  const Observation& observe(const Trial& trial);
  std::vector<const Observation*> observe_all(const std::vector<Trial>& trials);
  /// The model under test: a model file's own weights, or else the unchanged training's result.
  const Observation& trained();
  const Answers& answers(const NamedSet& query);

  /// The trial that gives trained().
  Trial trained_trial() const;
  /// As it is run: a subject without steps has no lengths between brief and whole.
  Trial settled(Trial trial) const;
  std::string key(const Trial& trial) const;
  bool is_stored(const Trial& trial) const;

  std::size_t trials_run() const { return run_; }
  std::size_t trials_reused() const { return reused_; }

 private:
  const Observation& observe(const Trial& trial, const std::string& key, bool answers_queries);
  Observation run(const Trial& trial, const std::string& key, bool answers_queries);
  void change_data(Errand& errand, const Path& folder) const;

  const Subject& subject_;
  Store& store_;
  engine::Device device_;
  DataFiles files_;
  std::vector<Table> tables_;
  std::string subject_key_;
  std::vector<NamedSet> queries_;
  int workers_;
  std::counting_semaphore<> free_workers_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<Observation>> observed_;
  std::atomic<std::size_t> run_ = 0;
  std::atomic<std::size_t> reused_ = 0;
};

}  // namespace deepassay::metamorphic
