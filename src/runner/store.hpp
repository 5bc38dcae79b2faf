#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "core/files.hpp"
#include "runner/entry.hpp"
#include "runner/job.hpp"

namespace deepassay {

/// Instances on disk, by job key. A damaged entry reads as a missing one. Threads and processes
/// may share a store. Saving throws RunError.
class Store {
 public:
  /// Writes nothing yet. Throws InputError if a newer version made the store.
  explicit Store(Path root);

  /// Without its outcomes.
  std::optional<Instance> load_instance(const std::string& key);
  void save_instance(const std::string& key, const Instance& instance);

  bool has_weights(const std::string& key) const;
  std::optional<Weights> load_weights(const std::string& key);
  void save_weights(const std::string& key, const Weights& weights);

  /// `evaluation` identifies the set, the loss and the CPU that trained.
  std::optional<Outcomes> load_outcomes(const std::string& key, const std::string& evaluation);
  void save_outcomes(const std::string& key, const std::string& evaluation,
                     const Outcomes& outcomes);

  /// For a technique's own results, whose name is a key and a suffix of its own.
  std::optional<Entry> load(const std::string& name);
  void save(const std::string& name, const Entry& entry);

  /// How many damaged entries were met so far.
  std::size_t damaged_entries() const;

 private:
  Path path_of(const std::string& name) const;
  void prepare_for_writing() const;

  Path root_;
  mutable std::mutex mutex_;
  bool prepared_ = false;
  std::set<std::string> damaged_;
};

}  // namespace deepassay
