#include "core/file_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/error.hpp"
#include "core/interrupt.hpp"

namespace deepassay {

FileLock::FileLock(const Path& path) {
  std::error_code error;
  create_directories(path.parent_path(), error);
  if (!error) file_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (!error && file_ < 0) error = {errno, std::generic_category()};
  if (error) throw RunError("{}: cannot be written: {}", path.string(), error.message());
  try {
    // Polling, unlike a blocking flock, lets Ctrl-C end the wait.
    while (flock(file_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) pause_for(0.05);
  } catch (const Interrupted&) {
    close(file_);
    throw;
  }
}

FileLock::~FileLock() { close(file_); }

}  // namespace deepassay
