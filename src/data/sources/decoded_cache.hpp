#pragma once

#include <atomic>
#include <fstream>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/bytes.hpp"
#include "core/file_lock.hpp"
#include "core/files.hpp"
#include "core/json.hpp"

// The store keeps decoded images and clips, so that later commands need not decode them again.
//
// Each set has a folder, named by a digest of all that decides its rows. The file "rows" in it has
// the first rows of the set, a checksum of each, and facts about the whole set. It is renamed into
// place when it is complete. The other files hold what was computed from the rows. Any process may
// remove any folder at any time, and whatever is missing or damaged is computed again.
namespace deepassay {

struct DecodedCache {
  /// Nothing is cached if this is empty.
  Path store;
  double limit_bytes = 10e9;

  struct Folder {
    Path path;
    std::size_t bytes = 0;
    std::filesystem::file_time_type last_used;
  };
  /// Returns the folders of all sets, from the one that was used longest ago.
  std::vector<Folder> folders() const;
  /// Processes write in turns, so that none takes the room that another is filling. This also
  /// removes what a killed writer left. Returns null if the store cannot be written.
  std::unique_ptr<FileLock> wait_for_turn() const;
};

class CachedSet {
 public:
  /// Returns null unless the cache has an intact set under this key.
  static std::shared_ptr<const CachedSet> open(const DecodedCache& cache, const std::string& key);

  /// Takes the content of the file "rows". Throws InputError if it is damaged.
  CachedSet(Path folder, Bytes file);

  const Json& facts() const { return facts_; }
  /// Returns nothing if the cache had no room for this row, or if it is damaged.
  std::optional<Bytes> row(std::size_t index) const;
  /// Returns the first `count` rows if all of them are there and intact.
  std::optional<std::string_view> first_rows(std::size_t count) const;
  /// See RowSource::recall().
  std::string recall(const std::string& question,
                     const std::function<std::string()>& compute) const;

 private:
  Path folder_;
  Bytes file_;
  Json facts_;
  std::size_t row_size_ = 0;
  mutable std::vector<std::atomic<bool>> is_verified_;
};

/// Writes as many of a set's rows as the cache has room for, after removing the sets that were used
/// longest ago. The cache never takes more than half of the disk's free space.
class CacheWriter {
 public:
  CacheWriter(const DecodedCache& cache, const std::string& key, std::size_t rows,
              std::size_t row_size);
  ~CacheWriter();
  CacheWriter(const CacheWriter&) = delete;
  CacheWriter& operator=(const CacheWriter&) = delete;

  std::size_t kept_rows() const { return kept_rows_; }
  void add(std::string_view row);
  /// Returns null if the store could not be written.
  std::shared_ptr<const CachedSet> finish(Json facts);

 private:
  Path folder_;
  Path partial_;
  std::size_t row_size_;
  std::size_t kept_rows_ = 0;
  std::ofstream file_;
  std::vector<std::uint64_t> checksums_;
};

}  // namespace deepassay
