#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "core/files.hpp"
#include "training/job.hpp"
#include "training/store/entry.hpp"

namespace deepassay {

struct StoredFile {
  std::string name;
  std::size_t bytes = 0;
  std::filesystem::file_time_type written;
};

/// Instances on disk, by job key. A damaged entry reads as a missing one. Threads and processes
/// may share a store. Saving throws RunError.
///
/// It needs no locks between processes, because of these invariants:
/// - An entry's name is a digest of all that decides its content, apart from the type of CPU. Two
///   writers of one name write the same or an equally valid result, and the last one wins.
/// - An entry is written under partial/ and then renamed, so a reader sees all of it or none.
/// - Each entry has a checksum over its name and content, so damage is found when it is read.
/// - Any entry may be missing or removed at any time. Readers then compute it again.
/// - Nothing is saved once an input file has changed under us, since the key would describe the
///   old content.
class Store {
 public:
  /// Writes nothing yet. Throws InputError if a newer version made the store.
  explicit Store(Path root);

  /// The instance comes without its outcomes.
  std::optional<Instance> load_instance(const std::string& key);
  void save_instance(const std::string& key, const Instance& instance);

  bool has_weights(const std::string& key) const;
  std::optional<Weights> load_weights(const std::string& key);
  void save_weights(const std::string& key, const Weights& weights);

  /// `evaluation` identifies the set, the loss and the CPU that trained.
  std::optional<Outcomes> load_outcomes(const std::string& key, const std::string& evaluation);
  void save_outcomes(const std::string& key, const std::string& evaluation,
                     const Outcomes& outcomes);

  /// These are for a method's own results, whose name is a key and a suffix of its own.
  std::optional<Entry> load(const std::string& name);
  void save(const std::string& name, const Entry& entry);

  /// Creates the store and removes the leftovers of killed processes. Saving does so too, but
  /// calling this first reveals an unwritable store before any work is done.
  void prepare_for_writing();

  /// The entries that were met so far and could not be read, in order.
  Names damaged_names() const;
  std::size_t damaged_entries() const { return damaged_names().size(); }

  bool exists() const;
  bool has_damaged_marker() const;
  /// Every entry, in the order of their names. Other files are not listed.
  std::vector<StoredFile> files() const;
  /// An entry that is missing, or that we may not read, does not count as damaged.
  bool is_damaged(const std::string& name) const;
  void remove(const std::string& name) const;
  Path path_of(const std::string& name) const;

 private:
  Path root_;
  mutable std::mutex mutex_;
  bool prepared_ = false;
  std::set<std::string> damaged_;
};

}  // namespace deepassay
