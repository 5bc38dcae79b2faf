#include "core/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "core/error.hpp"

namespace deepassay {
namespace {

std::string last_cause() { return std::error_code(errno, std::generic_category()).message(); }

}  // namespace

Descriptor Descriptor::reading(const Path& path) {
  const int number = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (number < 0) throw InputError("{}: cannot be read: {}", path.string(), last_cause());
  return Descriptor(number);
}

Descriptor Descriptor::temporary() {
  const Path folder = std::filesystem::temp_directory_path();
  std::string name = folder / ".deepassay-XXXXXX";
  const int number = mkostemp(name.data(), O_CLOEXEC);
  if (number < 0) throw RunError("{}: cannot be written: {}", folder.string(), last_cause());
  unlink(name.c_str());
  return Descriptor(number);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Path Descriptor::path() const { return fmt::format("/proc/self/fd/{}", number_); }

void Descriptor::append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0)
      throw RunError("a temporary file cannot be written: {}; set TMPDIR to a folder with room",
                     last_cause());
    bytes.remove_prefix(written);
  }
}

}  // namespace deepassay
