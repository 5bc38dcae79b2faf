#include "training/store/store.hpp"

#include <algorithm>
#include <chrono>
#include <fstream>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/input_files.hpp"
#include "core/mapping.hpp"
#include "data/sources/decoded_cache.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;
constexpr const char* version_file = "store.json";
constexpr const char* scratch_folder = "partial";
/// A file above 64 GiB is taken for damaged, since an entry is read into memory whole.
constexpr std::streamoff max_entry_bytes = std::streamoff{1} << 36U;

/// Reads from one open file, as another process may replace or remove it at any moment.
std::optional<std::string> bytes_of(const Path& path) {
  std::filebuf file;
  file.pubsetbuf(nullptr, 0);
  if (file.open(path, std::ios::in | std::ios::binary) == nullptr) return std::nullopt;
  const std::streamoff size = file.pubseekoff(0, std::ios::end);
  if (size < 0 || size > max_entry_bytes || file.pubseekpos(0) != 0) return std::nullopt;
  std::string bytes(static_cast<std::size_t>(size), '\0');
  try {
    return file.sgetn(bytes.data(), size) == size ? std::optional(std::move(bytes)) : std::nullopt;
  } catch (const std::ios::failure&) {
    return std::nullopt;
  }
}

/// Returns 0 if the store is new or its version file is damaged; the entries carry their own
/// versions.
int stored_version(const Path& root) {
  std::error_code ignored;
  if (!fs::is_regular_file(root / version_file, ignored)) return 0;
  const Json marker = Json::parse(bytes_of(root / version_file).value_or(""), nullptr, false);
  const bool readable =
      marker.contains("format_version") && marker["format_version"].is_number_integer();
  return readable ? marker["format_version"].get<int>() : 0;
}

/// A damaged file is copied before it is replaced, because nothing proves that it was ours.
void keep_copy(const Path& file, const Path& folder) {
  if (const std::optional<std::string> content = bytes_of(file); content && !content->empty())
    write_atomically(folder / (digest_of(*content) + "-" + file.filename().string()), *content);
}

/// write_atomically() names its temporary files with a dot, 16 hexadecimal digits and an ending.
bool is_half_written(const std::string& name) {
  return name.starts_with('.') && name.find_first_not_of("0123456789abcdef", 1) == 17 &&
         name.substr(17) == ".partial";
}

bool is_entry_name(std::string_view name) {
  constexpr std::size_t key_length = 32;
  const auto skip_key = [&] {
    const bool has_key = name.find_first_not_of("0123456789abcdef") == key_length;
    if (has_key) name.remove_prefix(key_length);
    return has_key;
  };
  if (!skip_key()) return false;
  if (!name.starts_with('-'))
    return name == ".instance" || name == ".weights" || name == ".trial" || name == ".features";
  name.remove_prefix(1);
  return skip_key() && name == ".outcomes";
}

template <class Writing>
void with_advice(const Writing& write) {
  try {
    write();
  } catch (const RunError& error) {
    throw RunError(
        "{}. Finished instances are kept: make room or allow writing there (--keep-weights "
        "originals needs far less space), and run the same command again",
        error.what());
  }
}

template <class T>
Array row_of(const std::vector<T>& values) {
  return {{std::ssize(values)}, values};
}

template <class T>
std::vector<T> values_of(const Array& array) {
  return {array.values<T>().begin(), array.values<T>().end()};
}

}  // namespace

Store::Store(Path root) : root_(std::move(root)) {
  require_folder(root_, "--store");
  if (stored_version(root_) > format_version) {
    throw InputError(
        "{}: a newer deepassay made this store (format {}, not {}); upgrade, or choose "
        "another --store",
        root_.string(), stored_version(root_), format_version);
  }
  // A store.json without a version is somebody else's file, unless it is no JSON at all and the
  // folder has entries. It is then ours, and damaged.
  if (const std::optional<std::string> marker = bytes_of(root_ / version_file);
      marker && !marker->empty() && stored_version(root_) == 0 &&
      (Json::accept(*marker) || files().empty())) {
    throw InputError(
        "{}: is not the file that marks a store, and would be lost; move it away, or choose "
        "another --store",
        (root_ / version_file).string());
  }
  for (const char* folder : {"programs", "slurm"}) ignore_reads_in(root_ / folder);
}

Path Store::path_of(const std::string& name) const { return root_ / name.substr(0, 2) / name; }

std::optional<Entry> Store::load(const std::string& name) {
  if (const std::optional<std::string> bytes = bytes_of(path_of(name))) {
    if (std::optional<Entry> entry = decode_entry(*bytes, name)) return entry;
  }
  // An unreadable file is redone like a damaged one.
  std::error_code ignored;
  if (!fs::exists(path_of(name), ignored)) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  damaged_.insert(name);
  return std::nullopt;
}

void Store::prepare_for_writing() {
  const std::scoped_lock lock(mutex_);
  if (prepared_) return;
  with_advice([&] {
    if (stored_version(root_) == 0) {
      keep_copy(root_ / version_file, root_ / scratch_folder);
      write_atomically(root_ / version_file, to_text({{"format_version", format_version}}) + "\n");
    }
    write_atomically(root_ / scratch_folder / ".deepassay-writable", "yes\n");
  });
  prepared_ = true;
  // Killed processes leave half-written files. Younger ones may belong to a live process.
  const auto stale = fs::file_time_type::clock::now() - std::chrono::hours(24);
  std::error_code ignored;
  for (const fs::directory_entry& file : fs::directory_iterator(root_ / scratch_folder, ignored)) {
    if (is_half_written(file.path().filename().string()) && file.last_write_time(ignored) < stale) {
      fs::remove(file, ignored);
    }
  }
}

void Store::save(const std::string& name, const Entry& entry) {
  require_mapped_files_unchanged();
  prepare_for_writing();
  with_advice(
      [&] { write_atomically(path_of(name), encode_entry(entry, name), root_ / scratch_folder); });
}

std::optional<Instance> Store::load_instance(const std::string& key) {
  const std::optional<Entry> entry = load(key + ".instance");
  if (!entry) return std::nullopt;
  const Json& facts = entry->facts;
  return Instance{
      .status = read_json<Instance::Status>(facts.at("status")),
      .reason = facts.at("reason"),
      .curve = engine::LossCurve{read_json<std::vector<double>>(facts.at("loss")),
                                 read_json<std::vector<double>>(facts.at("validation_loss"))},
      .cpu = facts.at("cpu"),
      .seconds = facts.value("seconds", 0.0),
      .subject = facts.value("subject", "")};
}

void Store::save_instance(const std::string& key, const Instance& instance) {
  save(key + ".instance", {{{"status", enum_name(instance.status)},
                            {"reason", instance.reason},
                            {"loss", json_numbers(instance.curve.loss)},
                            {"validation_loss", json_numbers(instance.curve.validation_loss)},
                            {"cpu", instance.cpu},
                            {"seconds", instance.seconds},
                            {"subject", instance.subject}}});
}

bool Store::has_weights(const std::string& key) const {
  std::error_code ignored;
  return fs::exists(path_of(key + ".weights"), ignored);
}

std::optional<Weights> Store::load_weights(const std::string& key) {
  std::optional<Entry> entry = load(key + ".weights");
  if (!entry) return std::nullopt;
  return std::move(entry->arrays);
}

void Store::save_weights(const std::string& key, const Weights& weights) {
  save(key + ".weights", {.arrays = weights});
}

std::optional<Outcomes> Store::load_outcomes(const std::string& key,
                                             const std::string& evaluation) {
  const std::optional<Entry> entry = load(key + "-" + evaluation + ".outcomes");
  if (!entry) return std::nullopt;
  Outcomes outcomes{values_of<float>(entry->arrays.at("losses")),
                    values_of<std::uint16_t>(entry->arrays.at("classes")),
                    values_of<float>(entry->arrays.at("outputs")), entry->facts.at("finite")};
  if (entry->arrays.contains("pixel_counts"))
    outcomes.pixel_counts = values_of<std::uint32_t>(entry->arrays.at("pixel_counts"));
  if (entry->arrays.contains("confidences"))
    outcomes.confidences = values_of<std::uint16_t>(entry->arrays.at("confidences"));
  if (entry->arrays.contains("first_outputs"))
    outcomes.first_outputs = values_of<float>(entry->arrays.at("first_outputs"));
  return outcomes;
}

void Store::save_outcomes(const std::string& key, const std::string& evaluation,
                          const Outcomes& outcomes) {
  Entry entry{{{"finite", outcomes.finite}},
              {{"losses", row_of(outcomes.losses)},
               {"classes", row_of(outcomes.classes)},
               {"outputs", row_of(outcomes.outputs)}}};
  if (!outcomes.pixel_counts.empty()) entry.arrays["pixel_counts"] = row_of(outcomes.pixel_counts);
  if (!outcomes.confidences.empty()) entry.arrays["confidences"] = row_of(outcomes.confidences);
  if (!outcomes.first_outputs.empty())
    entry.arrays["first_outputs"] = row_of(outcomes.first_outputs);
  save(key + "-" + evaluation + ".outcomes", entry);
}

Names Store::damaged_names() const {
  const std::scoped_lock lock(mutex_);
  return {damaged_.begin(), damaged_.end()};
}

bool Store::exists() const {
  std::error_code ignored;
  return fs::exists(root_ / version_file, ignored) || fs::exists(root_ / "slurm/lock", ignored) ||
         !DecodedCache{root_}.folders().empty() || !files().empty();
}

bool Store::has_damaged_marker() const { return stored_version(root_) == 0 && !files().empty(); }

std::vector<StoredFile> Store::files() const {
  std::vector<StoredFile> found;
  for (int prefix = 0; prefix < 256; ++prefix) {
    const Path folder = root_ / fmt::format("{:02x}", prefix);
    std::error_code error;
    const fs::directory_iterator listing(folder, error);
    if (error && error != std::errc::no_such_file_or_directory &&
        error != std::errc::not_a_directory)
      throw InputError("{}: cannot be listed: {}", folder.string(), error.message());
    for (const fs::directory_entry& file : listing) {
      StoredFile stored{file.path().filename().string(), file.file_size(error)};
      if (!error) stored.written = file.last_write_time(error);
      if (!error && is_entry_name(stored.name) && path_of(stored.name) == file.path())
        found.push_back(std::move(stored));
    }
  }
  std::ranges::sort(found, {}, &StoredFile::name);
  return found;
}

bool Store::is_damaged(const std::string& name) const {
  const std::optional<std::string> bytes = bytes_of(path_of(name));
  return bytes && !decode_entry(*bytes, name);
}

void Store::remove(const std::string& name) const {
  std::error_code error;
  fs::remove(path_of(name), error);
  if (error) throw RunError("{}: cannot be removed: {}", path_of(name).string(), error.message());
}

}  // namespace deepassay
