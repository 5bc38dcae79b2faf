#include "training/store/store_care.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <set>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "training/store/store.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

/// The files of one key.
struct Group {
  std::string key;
  std::vector<StoredFile> files;

  std::size_t bytes() const {
    std::size_t sum = 0;
    for (const StoredFile& file : files) sum += file.bytes;
    return sum;
  }
  fs::file_time_type last_written() const {
    return std::ranges::max(files, {}, &StoredFile::written).written;
  }
};

std::vector<Group> groups_of(const Store& store) {
  std::vector<Group> groups;
  for (StoredFile& file : store.files()) {
    const std::string key = file.name.substr(0, file.name.find_first_of(".-"));
    if (groups.empty() || groups.back().key != key) groups.push_back({key});
    groups.back().files.push_back(std::move(file));
  }
  return groups;
}

Path existing(const Path& root) {
  if (!Store(root).exists())
    throw InputError("{}: is no store; name one with --store, or its project with -p",
                     root.string());
  return root;
}

bool is_weights(const StoredFile& file) { return file.name.ends_with(".weights"); }

std::string day_of(fs::file_time_type time) {
  const auto age = fs::file_time_type::clock::now() - time;
  return fmt::format(
      "{:%F}", std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now() - age));
}

struct Holding {
  std::size_t entries = 0;
  std::size_t instances = 0;
  std::size_t with_weights = 0;
  std::size_t bytes = 0;
  fs::file_time_type last_written = fs::file_time_type::min();
  std::set<std::string> cpus;

  void add(const Group& group) {
    entries += group.files.size();
    bytes += group.bytes();
    ++instances;
    with_weights += std::ranges::count_if(group.files, is_weights);
    last_written = std::max(last_written, group.last_written());
  }
};

bool is_chosen(Store& store, const Group& group, const Pruning& pruning) {
  const std::chrono::duration<double> age = fs::file_time_type::clock::now() - group.last_written();
  if (pruning.older_than_seconds && age.count() < *pruning.older_than_seconds) return false;
  if (pruning.kept_subjects.empty() && !pruning.weights_only)
    return pruning.older_than_seconds.has_value();
  const std::optional<Instance> instance = store.load_instance(group.key);
  return instance && !pruning.kept_subjects.contains(instance->subject);
}

}  // namespace

Json list_store(const Path& root, int workers) {
  Store store(existing(root));
  const std::vector<Group> groups = groups_of(store);
  std::map<std::string, Holding> subjects;
  Holding other;
  Holding all;
  std::mutex mutex;
  for_each_index(groups.size(), workers, [&](std::size_t index) {
    const std::optional<Instance> instance = store.load_instance(groups[index].key);
    const std::scoped_lock lock(mutex);
    all.add(groups[index]);
    (instance ? subjects[instance->subject] : other).add(groups[index]);
    if (instance) subjects[instance->subject].cpus.insert(instance->cpu);
  });
  Json listed = Json::array();
  for (const auto& [id, holding] : subjects) {
    listed.push_back({{"id", id.empty() ? Json() : Json(id)},
                      {"instances", holding.instances},
                      {"with_weights", holding.with_weights},
                      {"bytes", holding.bytes},
                      {"last_written", day_of(holding.last_written)},
                      {"cpus", holding.cpus}});
  }
  return {{"entries", all.entries},
          {"bytes", all.bytes},
          {"subjects", listed},
          {"other", {{"entries", other.entries}, {"bytes", other.bytes}}}};
}

Json verify_store(const Path& root, int workers) {
  Store store(existing(root));
  const std::vector<StoredFile> files = store.files();
  for_each_index(files.size(), workers, [&](std::size_t index) { store.load(files[index].name); });
  Names damaged = store.damaged_names();
  if (store.has_damaged_marker()) damaged.emplace_back("store.json");
  return {{"entries", files.size()}, {"damaged", damaged}};
}

Json prune_store(const Path& root, const Pruning& pruning, int workers) {
  Store store(existing(root));
  const std::vector<Group> groups = groups_of(store);
  std::atomic<std::size_t> entries = 0;
  std::atomic<std::size_t> bytes = 0;
  for_each_index(groups.size(), workers, [&](std::size_t index) {
    const bool chosen = is_chosen(store, groups[index], pruning);
    for (const StoredFile& file : groups[index].files) {
      const bool unwanted = chosen && (!pruning.weights_only || is_weights(file));
      if (!unwanted && !store.is_damaged(file.name)) continue;
      if (!pruning.is_dry_run) store.remove(file.name);
      ++entries;
      bytes += file.bytes;
    }
  });
  if (!pruning.is_dry_run) store.prepare_for_writing();
  return {{"entries_removed", entries.load()},
          {"bytes_freed", bytes.load()},
          {"dry_run", pruning.is_dry_run}};
}

Json merge_stores(const std::vector<Path>& sources, const Path& target, int workers) {
  Store merged(target);
  for (const Path& source : sources) {
    if (!Store(source).exists()) throw InputError("{}: is no store", source.string());
  }
  std::atomic<std::size_t> copied = 0;
  std::atomic<std::size_t> present = 0;
  Names damaged;
  for (const Path& source : sources) {
    Store store(source);
    const std::vector<Group> groups = groups_of(store);
    for_each_index(groups.size(), workers, [&](std::size_t index) {
      const auto& [key, files] = groups[index];
      // Weights from one type of CPU must not pass for those of an instance from another.
      const std::optional<Instance> ours = merged.load_instance(key);
      const std::optional<Instance> theirs = store.load_instance(key);
      const bool is_other_run = ours && (!theirs || theirs->cpu != ours->cpu);
      for (const StoredFile& file : files) {
        if (merged.load(file.name) || (is_other_run && is_weights(file))) {
          ++present;
        } else if (const std::optional<Entry> entry = store.load(file.name)) {
          merged.save(file.name, *entry);
          ++copied;
        }
      }
    });
    for (const std::string& name : store.damaged_names()) damaged.push_back(store.path_of(name));
  }
  return {
      {"entries_copied", copied.load()}, {"entries_present", present.load()}, {"damaged", damaged}};
}

}  // namespace deepassay
