#include "runner/store.hpp"

#include <chrono>
#include <limits>

#include "core/error.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;
constexpr const char* version_file = "store.json";
constexpr const char* scratch_folder = "partial";

/// 0 if the store is new or its version file is damaged; the entries carry their own versions.
int stored_version(const Path& root) {
  std::error_code ignored;
  if (!fs::is_regular_file(root / version_file, ignored)) return 0;
  const Json marker = Json::parse(read_file(root / version_file, 1'000'000), nullptr, false);
  const bool readable =
      marker.contains("format_version") && marker["format_version"].is_number_integer();
  return readable ? marker["format_version"].get<int>() : 0;
}

std::vector<double> numbers_from(const Json& list) {
  std::vector<double> numbers;
  for (const Json& value : list) numbers.push_back(number_from(value));
  return numbers;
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
}

Path Store::path_of(const std::string& name) const { return root_ / name.substr(0, 2) / name; }

std::optional<Entry> Store::load(const std::string& name) {
  std::error_code ignored;
  if (!fs::exists(path_of(name), ignored)) return std::nullopt;
  std::optional<Entry> entry;
  try {
    entry = decode_entry(read_file(path_of(name), std::numeric_limits<std::size_t>::max()), name);
  } catch (const InputError&) {
    entry.reset();  // An unreadable file is redone like a damaged one.
  }
  const std::scoped_lock lock(mutex_);
  if (!entry) damaged_.insert(name);
  return entry;
}

void Store::prepare_for_writing() const {
  if (stored_version(root_) == 0) {
    write_atomically(root_ / version_file, to_text({{"format_version", format_version}}) + "\n");
  }
  // Killed processes leave half-written files. Younger ones may belong to a live process.
  const auto stale = fs::file_time_type::clock::now() - std::chrono::hours(24);
  std::error_code ignored;
  for (const fs::directory_entry& file : fs::directory_iterator(root_ / scratch_folder, ignored)) {
    if (file.path().extension() == ".partial" && file.last_write_time(ignored) < stale) {
      fs::remove(file, ignored);
    }
  }
}

void Store::save(const std::string& name, const Entry& entry) {
  try {
    {
      const std::scoped_lock lock(mutex_);
      if (!prepared_) prepare_for_writing();
      prepared_ = true;
    }
    write_atomically(path_of(name), encode_entry(entry, name), root_ / scratch_folder);
  } catch (const RunError& error) {
    throw RunError(
        "{}. Finished instances are kept: make room or allow writing there (--keep-weights "
        "originals needs far less space), and run the same command again",
        error.what());
  }
}

std::optional<Instance> Store::load_instance(const std::string& key) {
  const std::optional<Entry> entry = load(key + ".instance");
  if (!entry) return std::nullopt;
  const Json& facts = entry->facts;
  auto status = Instance::Status::diverged;
  for (const auto other : {Instance::Status::trained, Instance::Status::not_applicable}) {
    if (facts.at("status") == name_of(other)) status = other;
  }
  return Instance{.status = status,
                  .reason = facts.at("reason"),
                  .curve = engine::Curve{numbers_from(facts.at("loss")),
                                         numbers_from(facts.at("validation_loss"))},
                  .cpu = facts.at("cpu"),
                  .seconds = facts.value("seconds", 0.0)};
}

void Store::save_instance(const std::string& key, const Instance& instance) {
  save(key + ".instance", {{{"status", name_of(instance.status)},
                            {"reason", instance.reason},
                            {"loss", json_numbers(instance.curve.loss)},
                            {"validation_loss", json_numbers(instance.curve.validation_loss)},
                            {"cpu", instance.cpu},
                            {"seconds", instance.seconds}}});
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
  return Outcomes{values_of<float>(entry->arrays.at("losses")),
                  values_of<std::uint16_t>(entry->arrays.at("classes")),
                  values_of<float>(entry->arrays.at("outputs")), entry->facts.at("finite")};
}

void Store::save_outcomes(const std::string& key, const std::string& evaluation,
                          const Outcomes& outcomes) {
  save(key + "-" + evaluation + ".outcomes", {{{"finite", outcomes.finite}},
                                              {{"losses", row_of(outcomes.losses)},
                                               {"classes", row_of(outcomes.classes)},
                                               {"outputs", row_of(outcomes.outputs)}}});
}

std::size_t Store::damaged_entries() const {
  const std::scoped_lock lock(mutex_);
  return damaged_.size();
}

}  // namespace deepassay
