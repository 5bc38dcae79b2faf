#include "data/sources/decoded_cache.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <map>
#include <mutex>
#include <random>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/mapping.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

constexpr const char* cache_folder = "decoded";
constexpr const char* rows_file = "rows";
constexpr std::size_t digest_length = 32;
constexpr std::size_t word_size = sizeof(std::uint64_t);

/// The sets that this process has open, which it must not remove to make room for another.
class OpenSets {
 public:
  std::shared_ptr<const CachedSet> find(const Path& folder) {
    const std::scoped_lock lock(mutex_);
    return sets_[folder].lock();
  }

  std::shared_ptr<const CachedSet> add(const Path& folder, const Bytes& file) {
    auto set = std::make_shared<const CachedSet>(folder, file);
    const std::scoped_lock lock(mutex_);
    sets_[folder] = set;
    return set;
  }

 private:
  std::mutex mutex_;
  std::map<Path, std::weak_ptr<const CachedSet>> sets_;
};

OpenSets& open_sets() {
  static OpenSets sets;
  return sets;
}

std::uint64_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint64_t word = 0;
  std::memcpy(&word, &bytes[offset], word_size);
  return word;
}

std::string with_digest(const std::string& content) { return digest_of(content) + content; }

std::optional<std::string_view> without_digest(std::string_view stored) {
  const std::string_view content = stored.substr(std::min(digest_length, stored.size()));
  return stored.starts_with(digest_of(content)) ? std::optional(content) : std::nullopt;
}

/// Returns how many of the `wanted` bytes a new set may take, and frees that much.
double make_room(const DecodedCache& cache, double wanted) {
  const std::vector<DecodedCache::Folder> folders = cache.folders();
  double used = 0;
  double in_use = 0;
  for (const auto& folder : folders) {
    used += static_cast<double>(folder.bytes);
    if (open_sets().find(folder.path)) in_use += static_cast<double>(folder.bytes);
  }
  std::error_code ignored;
  const auto free = static_cast<double>(fs::space(cache.store, ignored).available);
  const double allowed = std::min(cache.limit_bytes, (free + used) / 2);
  const double granted = std::clamp(allowed - in_use, 0.0, wanted);
  for (const auto& folder : folders) {
    if (used + granted <= allowed) break;
    if (open_sets().find(folder.path)) continue;
    fs::remove_all(folder.path, ignored);
    used -= static_cast<double>(folder.bytes);
  }
  return granted;
}

}  // namespace

std::vector<DecodedCache::Folder> DecodedCache::folders() const {
  std::vector<Folder> found;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(store / cache_folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.size() != digest_length || entry.is_symlink(ignored) ||
        name.find_first_not_of("0123456789abcdef") != std::string::npos)
      continue;
    Folder folder{entry.path(), 0, entry.last_write_time(ignored)};
    for (const auto& file : fs::directory_iterator(entry, ignored)) {
      std::error_code vanished;
      const std::size_t bytes = file.file_size(vanished);
      if (!vanished) folder.bytes += bytes;
    }
    found.push_back(std::move(folder));
  }
  std::ranges::sort(found, {}, &Folder::last_used);
  return found;
}

std::unique_ptr<FileLock> DecodedCache::wait_for_turn() const {
  if (store.empty()) return nullptr;
  try {
    auto turn = std::make_unique<FileLock>(store / cache_folder / "lock");
    std::error_code ignored;
    for (const Folder& folder : folders()) {
      if (!fs::exists(folder.path / rows_file, ignored)) fs::remove_all(folder.path, ignored);
    }
    return turn;
  } catch (const RunError&) {
    return nullptr;
  }
}

std::shared_ptr<const CachedSet> CachedSet::open(const DecodedCache& cache,
                                                 const std::string& key) {
  if (cache.store.empty()) return nullptr;
  const Path folder = cache.store / cache_folder / key;
  if (auto shared = open_sets().find(folder)) return shared;
  std::error_code ignored;
  fs::last_write_time(folder, fs::file_time_type::clock::now(), ignored);
  try {
    return open_sets().add(folder, map_own_file(folder / rows_file));
  } catch (const InputError&) {
    return nullptr;
  }
}

// The file ends with the facts, under their digest, and then the length of the two.
CachedSet::CachedSet(Path folder, Bytes file) : folder_(std::move(folder)), file_(std::move(file)) {
  const std::string_view all = file_.view();
  const std::size_t end = all.size() - std::min(all.size(), word_size);
  const std::size_t length = end == 0 ? 0 : std::min<std::size_t>(word_at(all, end), end);
  // The facts are short, and hashing a whole damaged file would take long.
  const auto text =
      length < 10'000 ? without_digest(all.substr(end - length, length)) : std::nullopt;
  if (!text) throw InputError("its facts are damaged");
  facts_ = Json::parse(*text);
  row_size_ = facts_.at("row_size");
  const std::size_t kept = facts_.at("kept_rows");
  if (kept * (row_size_ + word_size) != end - length) throw InputError("it has lost rows");
  is_verified_ = std::vector<std::atomic<bool>>(kept);
}

std::optional<Bytes> CachedSet::row(std::size_t index) const {
  if (index >= is_verified_.size()) return std::nullopt;
  Bytes bytes = file_.part(index * row_size_, row_size_);
  if (is_verified_[index]) return bytes;
  const std::size_t checksum = (is_verified_.size() * row_size_) + (index * word_size);
  if (hash64(bytes.view(), index) != word_at(file_.view(), checksum)) return std::nullopt;
  is_verified_[index] = true;
  return bytes;
}

std::optional<std::string_view> CachedSet::first_rows(std::size_t count) const {
  for (std::size_t index = 0; index < count; ++index) {
    if (!row(index)) return std::nullopt;
  }
  return file_.view().substr(0, count * row_size_);
}

std::string CachedSet::recall(const std::string& question,
                              const std::function<std::string()>& compute) const {
  const Path path = folder_ / digest_of(question);
  std::ifstream file(path, std::ios::binary);
  const std::string stored(std::istreambuf_iterator<char>(file), {});
  if (const auto known = without_digest(stored)) return std::string(*known);
  std::string answer = compute();
  try {
    write_atomically(path, with_digest(answer));
  } catch (const RunError&) {
    return answer;  // The next command computes it again.
  }
  return answer;
}

CacheWriter::CacheWriter(const DecodedCache& cache, const std::string& key, std::size_t rows,
                         std::size_t row_size)
    : row_size_(row_size) {
  if (cache.store.empty()) return;
  std::error_code error;
  fs::create_directories(cache.store / cache_folder, error);
  if (error) return;
  const auto each = static_cast<double>(row_size + word_size);
  kept_rows_ = static_cast<std::size_t>(make_room(cache, static_cast<double>(rows) * each) / each);
  folder_ = cache.store / cache_folder / key;
  fs::create_directories(folder_, error);
  std::random_device entropy;
  partial_ = folder_ / fmt::format(".{:08x}{:08x}.partial", entropy(), entropy());
  file_.open(partial_, std::ios::binary);
}

CacheWriter::~CacheWriter() {
  std::error_code ignored;
  fs::remove(partial_, ignored);
  // This succeeds only for an empty folder, as a set that was not finished leaves.
  fs::remove(folder_, ignored);
}

void CacheWriter::add(std::string_view row) {
  if (checksums_.size() == kept_rows_) return;
  checksums_.push_back(hash64(row, checksums_.size()));
  file_ << row;
}

std::shared_ptr<const CachedSet> CacheWriter::finish(Json facts) {
  const auto write_words = [&](std::span<const std::uint64_t> words) {
    file_ << std::string_view(reinterpret_cast<const char*>(words.data()), words.size_bytes());
  };
  facts.update({{"row_size", row_size_}, {"kept_rows", kept_rows_}});
  const std::string ending = with_digest(facts.dump());
  const std::uint64_t length = ending.size();
  write_words(checksums_);
  file_ << ending;
  write_words({&length, 1});
  file_.close();
  std::error_code error;
  if (file_) fs::rename(partial_, folder_ / rows_file, error);
  try {
    return file_ && !error ? open_sets().add(folder_, map_own_file(folder_ / rows_file)) : nullptr;
  } catch (const InputError&) {
    return nullptr;  // Another process has needed the room.
  }
}

}  // namespace deepassay
