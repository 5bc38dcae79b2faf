// The `store` commands. They work while other processes use the store. If a folder is no store or
// a newer one, they refuse before anything is changed.
#include <fmt/chrono.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <set>

#include "app/commands/commands.hpp"
#include "app/commands/store_results.hpp"
#include "core/file_lock.hpp"
#include "core/parallel.hpp"
#include "data/sources/decoded_cache.hpp"
#include "project/choices.hpp"
#include "training/runners/slurm/ledger.hpp"

namespace deepassay::app {
namespace {

namespace fs = std::filesystem;

/// A group holds all files that the store has for one key.
struct EntryGroup {
  std::string key;
  std::vector<StoredFile> files;
  std::size_t bytes = 0;

  fs::file_time_type last_written() const {
    return std::ranges::max(files, {}, &StoredFile::written).written;
  }
};

std::vector<EntryGroup> groups_of(const Store& store) {
  std::vector<EntryGroup> groups;
  for (StoredFile& file : store.files()) {
    const std::string key = file.name.substr(0, file.name.find_first_of(".-"));
    if (groups.empty() || groups.back().key != key) groups.push_back({key});
    groups.back().bytes += file.bytes;
    groups.back().files.push_back(std::move(file));
  }
  return groups;
}

Path existing_store(const Context& context) {
  const Path& root = context.options().store_folder;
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

/// An instance is removed if it meets every condition that is set; at least one must be set.
struct Pruning {
  /// Instances of these subjects are kept.
  std::set<std::string> kept_subjects;
  std::optional<double> older_than_seconds;
  /// Only the weights are removed, not the results. Set alone, this applies to all instances.
  bool weights_only = false;
  /// All decoded images and clips are removed, whatever becomes of the instances.
  bool decoded = false;
};

Pruning read_pruning(const Context& context) {
  const Arguments& arguments = context.arguments();
  Pruning pruning{.weights_only = arguments.has("--weights"),
                  .decoded = arguments.has("--decoded")};
  if (arguments.value("--older-than")) {
    const Setting given = arguments.setting("--older-than");
    // Read as seconds, a bare 30 would remove nearly everything.
    if (!given.text().empty() && std::isdigit(static_cast<unsigned char>(given.text().back())) != 0)
      given.fail("{} needs a unit, as in 30d or 12h", quote(given.text()));
    pruning.older_than_seconds = read_seconds(given);
  }
  if (!arguments.has("--unused")) return pruning;
  // A quick campaign reads the project without its training, so its instances have another label.
  for (const Purpose purpose : {Purpose::as_data_allow, Purpose::evaluation}) {
    Context own = context.with(arguments);
    own.open(purpose);
    pruning.kept_subjects.insert(subject_label(own.subject()));
  }
  return pruning;
}

bool is_chosen(Store& store, const EntryGroup& group, const Pruning& pruning) {
  const std::chrono::duration<double> age = fs::file_time_type::clock::now() - group.last_written();
  if (pruning.older_than_seconds && age.count() < *pruning.older_than_seconds) return false;
  if (pruning.kept_subjects.empty() && !pruning.weights_only)
    return pruning.older_than_seconds.has_value();
  const std::optional<Instance> instance = store.load_instance(group.key);
  return instance && !pruning.kept_subjects.contains(instance->subject);
}

bool is_chosen(const DecodedCache::Folder& folder, const Pruning& pruning) {
  const std::chrono::duration<double> age = fs::file_time_type::clock::now() - folder.last_used;
  return pruning.decoded || (pruning.older_than_seconds && !pruning.weights_only &&
                             age.count() >= *pruning.older_than_seconds);
}

void forget_ended_runs(const Path& store) {
  for (const cluster::Ledger& ledger : cluster::Ledger::all_in(store)) {
    const FileLock lock(ledger.lock_file());
    if (!ledger.is_running() && !ledger.state().left_tasks) ledger.clear();
  }
}

template <class Type>
std::shared_ptr<Type> store_result(const Context& context) {
  auto result = std::make_shared<Type>();
  result->store = context.options().store_folder;
  return result;
}

Outcome list_store(Context& context) {
  Store store(existing_store(context));
  const std::vector<EntryGroup> groups = groups_of(store);
  const auto result = store_result<StoreListResult>(context);
  std::map<std::string, StoredSubject> subjects;
  std::mutex mutex;
  for_each_index(groups.size(), context.options().workers(), [&](std::size_t index) {
    const EntryGroup& group = groups[index];
    const std::optional<Instance> instance = store.load_instance(group.key);
    const std::scoped_lock lock(mutex);
    result->total.add(group.files.size(), group.bytes);
    if (!instance) {
      result->other.add(group.files.size(), group.bytes);
      return;
    }
    StoredSubject& subject = subjects[instance->subject];
    if (!instance->subject.empty()) subject.id = instance->subject;
    ++subject.instances;
    subject.with_weights += std::ranges::count_if(group.files, is_weights);
    subject.bytes += group.bytes;
    subject.last_written = std::max(subject.last_written, day_of(group.last_written()));
    if (std::ranges::count(subject.cpus, instance->cpu) == 0) subject.cpus.push_back(instance->cpu);
    std::ranges::sort(subject.cpus);
  });
  for (const DecodedCache::Folder& folder : DecodedCache{result->store}.folders()) {
    result->total.add(1, folder.bytes);
    result->other.add(1, folder.bytes);
  }
  for (const auto& [id, subject] : subjects) result->subjects.push_back(subject);
  return {result};
}

Outcome verify_store(Context& context) {
  Store store(existing_store(context));
  const std::vector<StoredFile> files = store.files();
  for_each_index(files.size(), context.options().workers(),
                 [&](std::size_t index) { store.load(files[index].name); });
  const auto result = store_result<StoreCheckResult>(context);
  result->entries = files.size();
  result->damaged = store.damaged_names();
  if (store.has_damaged_marker()) result->damaged.emplace_back("store.json");
  return {result, result->damaged.empty() ? Exit::done : Exit::gate_failed};
}

/// Damaged entries and the leftovers of killed processes are always removed.
Outcome prune_store(Context& context) {
  const Pruning pruning = read_pruning(context);
  const auto result = store_result<StorePruningResult>(context);
  result->dry_run = context.arguments().has("--dry-run");
  Store store(existing_store(context));
  const std::vector<EntryGroup> groups = groups_of(store);
  std::atomic<std::size_t> entries = 0;
  std::atomic<std::size_t> bytes = 0;
  for_each_index(groups.size(), context.options().workers(), [&](std::size_t index) {
    const bool chosen = is_chosen(store, groups[index], pruning);
    for (const StoredFile& file : groups[index].files) {
      const bool unwanted = chosen && (!pruning.weights_only || is_weights(file));
      if (!unwanted && !store.is_damaged(file.name)) continue;
      if (!result->dry_run) store.remove(file.name);
      ++entries;
      bytes += file.bytes;
    }
  });
  for (const DecodedCache::Folder& folder : DecodedCache{result->store}.folders()) {
    if (!is_chosen(folder, pruning)) continue;
    if (!result->dry_run) fs::remove_all(folder.path);
    ++entries;
    bytes += folder.bytes;
  }
  if (!result->dry_run) {
    store.prepare_for_writing();
    forget_ended_runs(result->store);
  }
  result->entries_removed = entries;
  result->bytes_freed = bytes;
  return {result};
}

/// Copies the intact entries that the store lacks or holds damaged, creating the store if needed.
Outcome merge_stores(Context& context) {
  const auto result = store_result<StoreMergeResult>(context);
  const std::vector<Path> sources = context.arguments().paths("stores");
  Store merged(result->store);
  for (const Path& source : sources) {
    if (!Store(source).exists()) throw InputError("{}: is no store", source.string());
  }
  std::atomic<std::size_t> copied = 0;
  std::atomic<std::size_t> present = 0;
  Names& damaged = result->damaged;
  for (const Path& source : sources) {
    Store store(source);
    const std::vector<EntryGroup> groups = groups_of(store);
    for_each_index(groups.size(), context.options().workers(), [&](std::size_t index) {
      const auto& [key, files, bytes] = groups[index];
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
  result->entries_copied = copied;
  result->entries_present = present;
  if (!damaged.empty()) {
    print_warnings(
        {fmt::format("left out {}, such as {}",
                     count_of(damaged.size(), "damaged entry", "damaged entries"), damaged[0])});
  }
  return {result};
}

}  // namespace

Command store_command() {
  const Options pruning{
      flag_option("--unused", "", "Instances of other data, models or training than the project's"),
      flag_option("--older-than", "AGE", "What was last written before then, as in 30d"),
      flag_option("--weights", "", "Only the weights of those instances, or of all"),
      flag_option("--decoded", "", "The cache of decoded images and clips"),
      flag_option("--dry-run", "", "Count, and remove nothing")};
  const Options merging{flag_option("stores", "DIR...", "They are left as they are")
                            .takes(Option::Count::many)
                            .required()};
  return {.name = "store",
          .help = "Look after the trained instances",
          .subcommands = {{"list",
                           "Show what it holds, by subject",
                           {},
                           list_store,
                           {result_kind<StoreListResult>()}},
                          {"verify",
                           "Check every entry, and exit with 1 if one is damaged",
                           {},
                           verify_store,
                           {result_kind<StoreCheckResult>()}},
                          {"prune",
                           "Remove damaged entries and leftovers, and what the flags choose",
                           pruning,
                           prune_store,
                           {result_kind<StorePruningResult>()}},
                          {"merge",
                           "Copy into it what other stores hold",
                           merging,
                           merge_stores,
                           {result_kind<StoreMergeResult>()}}}};
}

}  // namespace deepassay::app
