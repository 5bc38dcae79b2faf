#include "app/fetching/download.hpp"

#include "core/error.hpp"
#include "core/process/tool.hpp"

namespace deepassay::fetching {
namespace {

std::string sha256_of(const Path& file) {
  const ToolResult result =
      run_tool({"sha256sum", "--zero", absolute(file).string()}, "install GNU coreutils");
  if (!result.succeeded) throw RunError("{}", last_line(result.output));
  return result.output.substr(0, 64);
}

std::uintmax_t size_of(const Path& file) {
  std::error_code missing;
  const std::uintmax_t size = file_size(file, missing);
  return missing ? 0 : size;
}

ToolResult continue_download(const std::string& url, const Path& part) {
  return run_tool({"curl",
                   "--fail",
                   "--silent",
                   "--show-error",
                   "--location",
                   "--globoff",
                   "--connect-timeout",
                   "30",
                   "--speed-limit",
                   "100",
                   "--speed-time",
                   "60",
                   "--max-filesize",
                   "20000000000",
                   "--continue-at",
                   "-",
                   "--output",
                   absolute(part).string(),
                   "--url",
                   url},
                  "install it, or download the files by hand");
}

/// curl's error 33 is a server without ranges, and status 416 a part that is too long.
bool cannot_continue(const ToolResult& failure) {
  return failure.output.find("(33)") != std::string::npos ||
         failure.output.find("error: 416") != std::string::npos;
}

/// It goes on after a broken connection for as long as the part grows.
void complete(const std::string& url, const Path& part) {
  bool has_restarted = false;
  while (true) {
    const std::uintmax_t before = size_of(part);
    const ToolResult result = continue_download(url, part);
    if (result.succeeded) return;
    if (cannot_continue(result) && !has_restarted) {
      has_restarted = true;
      remove(part);
    } else if (size_of(part) <= before) {
      throw RunError("{}: {}; run the same command to go on, or name a --mirror", url,
                     last_line(result.output));
    }
  }
}

}  // namespace

bool download(const std::string& url, const std::string& sha256, const Path& target) {
  if (exists(target)) {
    if (sha256_of(target) == sha256) return false;
    throw InputError(
        "{}: is not the published file, by its checksum; move it away, or choose "
        "another folder",
        target.string());
  }
  // A browser would call its own half of the same download NAME.part.
  const Path part = target.parent_path() / ("." + target.filename().string() + ".deepassay-part");
  // A part from an earlier try may be the faulty half, so the file gets one try from its start.
  for (bool is_fresh = !exists(part); !exists(part) || sha256_of(part) != sha256; is_fresh = true) {
    complete(url, part);
    const std::string found = sha256_of(part);
    if (found == sha256) break;
    remove(part);
    if (is_fresh)
      throw RunError("{}: has SHA-256 {}, not {}; it was deleted unused", url, found, sha256);
  }
  rename(part, target);
  return true;
}

}  // namespace deepassay::fetching
