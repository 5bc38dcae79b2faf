#include "core/files.hpp"

#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>

#include "core/error.hpp"
#include "core/input_files.hpp"
#include "core/text.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno != 0 ? errno : EIO, std::generic_category()}; }

std::error_code write_plainly(const Path& path, std::string_view content) {
  errno = 0;
  std::ofstream file(path, std::ios::binary);
  file.write(content.data(), static_cast<std::streamsize>(content.size()));
  file.close();  // NFS reports a full disk only here.
  return file ? std::error_code() : last_error();
}

}  // namespace

std::string read_file(const Path& path, std::size_t max_bytes) {
  std::error_code error;
  if (fs::is_directory(path, error)) throw InputError("{}: is a folder, not a file", path.string());
  const std::optional<FileStamp> stamp = FileStamp::of(path);
  const std::size_t size = fs::file_size(path, error);
  if (error) throw InputError("{}: cannot be read: {}", path.string(), error.message());
  if (size > max_bytes) {
    throw InputError("{}: is {}, over the limit of {} for such a file", path.string(),
                     format_bytes(static_cast<double>(size)),
                     format_bytes(static_cast<double>(max_bytes)));
  }
  std::string content(size, '\0');
  errno = 0;
  std::ifstream file(path, std::ios::binary);
  if (!file.read(content.data(), static_cast<std::streamsize>(size))) {
    throw InputError("{}: cannot be read: {}", path.string(), last_error().message());
  }
  note_read(path, stamp, content);
  return content;
}

void require_folder(const Path& path, std::string_view flag) {
  std::error_code ignored;
  Path existing = path;
  while (existing.has_relative_path() && !fs::exists(existing, ignored))
    existing = existing.parent_path();
  if (existing.empty() || fs::is_directory(existing, ignored)) return;
  throw InputError("{}: is a file, where a folder is needed; choose another {}", existing.string(),
                   flag);
}

void write_atomically(const Path& path, std::string_view content, const Path& scratch) {
  const Path folder = fs::absolute(path).parent_path();
  // The name is random, because process ids repeat between machines that share a folder.
  std::random_device entropy;
  const Path temporary = (scratch.empty() ? folder : scratch) /
                         fmt::format(".{:08x}{:08x}.partial", entropy(), entropy());
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) fs::create_directories(temporary.parent_path(), error);
  if (!error) error = write_plainly(temporary, content);
  // A file that we write ourselves must not be reported as a changed input.
  if (!error) forget_read(path);
  if (!error) fs::rename(temporary, path, error);
  if (!error) return;
  std::error_code ignored;
  fs::remove(temporary, ignored);
  throw RunError("{}: cannot be written: {}", path.string(), error.message());
}

}  // namespace deepassay
