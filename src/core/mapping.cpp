#include "core/mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <system_error>
#include <tuple>
#include <vector>

#include "core/error.hpp"
#include "core/input_files.hpp"

namespace deepassay {
namespace {

class Mapping {
 public:
  explicit Mapping(Path path)
      : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (file_ >= 0 && fstat(file_, &opened_) == 0) {
      address_ = mmap(nullptr, size(), PROT_READ, MAP_PRIVATE, file_, 0);
    }
    if (address_ != MAP_FAILED) return;
    const std::error_code error(errno, std::generic_category());
    if (file_ >= 0) close(file_);
    throw InputError("{}: cannot be read: {}", path_.string(), error.message());
  }

  ~Mapping() {
    munmap(address_, size());
    close(file_);
  }

  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  std::string_view view() const { return {static_cast<const char*>(address_), size()}; }

  void require_unchanged() const {
    struct stat now{};
    if (fstat(file_, &now) == 0 && now.st_size == opened_.st_size &&
        now.st_mtim.tv_sec == opened_.st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == opened_.st_mtim.tv_nsec) {
      return;
    }
    throw RunError("{}: was changed while in use; run the command again", path_.string());
  }

 private:
  std::size_t size() const { return static_cast<std::size_t>(opened_.st_size); }

  Path path_;
  int file_;
  struct stat opened_{};
  void* address_ = MAP_FAILED;
};

extern "C" void end_after_truncation(int /*signal*/) {
  constexpr std::string_view message =
      "error: a large file was cut short or became unreadable while in use; run the command "
      "again\n";
  std::ignore = write(STDERR_FILENO, message.data(), message.size());
  _exit(3);
}

/// Reading a mapped page past the file's new end raises SIGBUS, as when numpy.save starts over.
void report_truncation() { std::ignore = std::signal(SIGBUS, end_after_truncation); }

std::mutex mappings_lock;
std::vector<std::weak_ptr<const Mapping>> mappings;

}  // namespace

Bytes map_file(const Path& path) {
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(path, error);
  if (error || size < least_mapped_bytes) return read_file(path, least_mapped_bytes);
  note_read(path, FileStamp::of(path), std::nullopt);
  const auto mapping = std::make_shared<const Mapping>(path);
  report_truncation();
  const std::scoped_lock lock(mappings_lock);
  mappings.emplace_back(mapping);
  return {mapping, mapping->view()};
}

Bytes map_own_file(const Path& path) {
  const auto mapping = std::make_shared<const Mapping>(path);
  report_truncation();
  return {mapping, mapping->view()};
}

void require_mapped_files_unchanged() {
  const std::scoped_lock lock(mappings_lock);
  for (const auto& entry : mappings) {
    if (const auto mapping = entry.lock()) mapping->require_unchanged();
  }
}

}  // namespace deepassay
