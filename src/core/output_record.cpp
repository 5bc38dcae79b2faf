#include "core/output_record.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <utility>
#include <vector>

#include "core/error.hpp"
#include "core/hash.hpp"

namespace deepassay {
namespace {

constexpr std::size_t digest_length = 32;

/// Avoids read_file(), which would count the file as an input. Returns "" if it is unreadable.
std::string content_of(const Path& path, std::size_t start = 0) {
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(start));
  std::ostringstream content;
  content << file.rdbuf();
  return std::move(content).str();
}

/// Maps each file's name to its digests, oldest first.
using Digests = std::map<std::string, std::vector<std::string>>;

void add_entries(const std::string& text, Digests& digests) {
  std::istringstream all(text);
  for (std::string one; std::getline(all, one, '\0');) {
    if (one.size() > digest_length + 1)
      digests[one.substr(digest_length + 1)].push_back(one.substr(0, digest_length));
  }
}

/// A folder may have thousands of files, so each lookup reads only the entries that are new.
class EntryCache {
 public:
  std::vector<std::string> digests_of(const Path& record, const std::string& name) {
    std::string text = content_of(record, size_ - tail_.size());
    if (!text.starts_with(tail_)) {
      *this = {};  // The record was compacted, so the cache is stale.
      text = content_of(record);
    }
    // Another process may be in the middle of an entry.
    text.resize(text.rfind('\0') + 1);
    add_entries(text.substr(tail_.size()), digests_);
    size_ += text.size() - tail_.size();
    tail_ = text.substr(text.size() - std::min(text.size(), tail_length));
    const auto found = digests_.find(name);
    return found == digests_.end() ? std::vector<std::string>() : found->second;
  }

 private:
  /// The tail spans several entries, so a compacted record will not have the same bytes there.
  static constexpr std::size_t tail_length = 1000;

  std::size_t size_ = 0;
  std::string tail_;
  Digests digests_;
};

}  // namespace

OutputRecord::OutputRecord(Path folder)
    : folder_(std::move(folder)), own_folder_(folder_ / ".deepassay-files") {
  std::error_code ignored;
  // In a shared folder such as /tmp, another user may already own the record's folder.
  if (std::filesystem::exists(own_folder_, ignored) && access(own_folder_.c_str(), W_OK) != 0 &&
      access(folder_.c_str(), W_OK) == 0)
    own_folder_ += fmt::format("-{}", getuid());
}

bool OutputRecord::exists() const {
  std::error_code ignored;
  return std::filesystem::exists(entries_file(), ignored);
}

std::vector<std::string> OutputRecord::digests_of(const Path& file) const {
  static std::mutex mutex;
  static std::map<Path, EntryCache> caches;
  const std::scoped_lock lock(mutex);
  return caches[entries_file()].digests_of(entries_file(), file.lexically_relative(folder_));
}

// A name may hold any byte but zero, so zeros at both ends keep a torn entry from spoiling others.
std::string OutputRecord::entry(const Path& file, std::string_view digest) const {
  return fmt::format("{0}{1} {2}{0}", '\0', digest, file.lexically_relative(folder_).string());
}

bool OutputRecord::names(const Path& file) const { return !digests_of(file).empty(); }

bool OutputRecord::matches(const Path& file) const {
  const std::vector<std::string> known = digests_of(file);
  return !known.empty() && std::ranges::count(known, digest_of(content_of(file))) > 0;
}

void OutputRecord::append(const std::string& entry) const {
  std::ofstream file(entries_file(), std::ios::binary | std::ios::app);
  file << entry;
  file.close();
  if (!file)
    throw RunError("{}: cannot be written; make room or allow writing there",
                   entries_file().string());
}

void OutputRecord::add(const Path& file, std::string_view content) const {
  append(entry(file, digest_of(content)));
}

void OutputRecord::add(const Path& file) const { add(file, content_of(file)); }

void OutputRecord::compact() const {
  const std::string before = content_of(entries_file());
  Digests digests;
  add_entries(before, digests);
  std::string after;
  for (const auto& [name, known] : digests) {
    const Path file = folder_ / name;
    std::error_code ignored;
    if (!is_regular_file(file, ignored)) continue;
    // A writer may have been killed between its entry and its file.
    const auto found =
        known.size() == 1 ? known.begin() : std::ranges::find(known, digest_of(content_of(file)));
    after += entry(file, found != known.end() ? *found : known.back());
  }
  if (after.size() < before.size()) write_atomically(entries_file(), after);
}

Path OutputRecord::shelved(std::string_view shelf, const Path& file) const {
  return own_folder_ / shelf / file.lexically_relative(folder_);
}

}  // namespace deepassay
