// An archive is read in memory, and only plain file names are written. So its paths and links can
// never lead out of the folder.
#include "app/fetching/unpack.hpp"

#include <array>
#include <charconv>
#include <map>
#include <utility>

#include "core/error.hpp"
#include "core/folder.hpp"
#include "formats/bytes.hpp"

namespace deepassay::fetching {
namespace {

/// The files of one folder by name, with 2.txt before 10.txt.
using ArchiveFolder = std::map<std::string, std::string_view, decltype(&naturally_before)>;
using ArchiveFiles = std::map<std::string, std::string_view>;

/// A pax header has lines such as "20 path=top/a.bin". Returns nothing if none gives a path.
std::string_view pax_path(std::string_view header) {
  constexpr std::string_view key = " path=";
  if (header.find(key) == std::string_view::npos) return {};
  header.remove_prefix(header.find(key) + key.size());
  return header.substr(0, header.find('\n'));
}

/// Returns the plain files by their paths. Their content refers to `tar`. It knows the three ways
/// to write a long path: ustar's prefix, GNU's type L, and a pax header.
ArchiveFiles read_tar(std::string_view tar) {
  constexpr std::size_t block = 512;
  const auto until_null = [](std::string_view text) { return text.substr(0, text.find('\0')); };
  ArchiveFiles files;
  std::string long_path;
  while (!tar.empty() && tar[0] != '\0') {
    if (tar.size() < block) throw InputError("the tar archive is truncated");
    const auto field = [&](std::size_t at, std::size_t length) {
      return std::string(until_null(tar.substr(at, length)));
    };
    const std::string digits(trim(field(124, 12)));
    std::size_t size = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), size, 8).ec != std::errc() ||
        size > tar.size() - block)
      throw InputError("it is no tar archive, or a damaged one");
    const std::string_view content = tar.substr(block, size);
    const std::string prefix = field(257, 6) == "ustar" ? field(345, 155) : "";
    std::string path = std::exchange(long_path, "");
    if (path.empty()) path = (prefix.empty() ? "" : prefix + "/") + field(0, 100);
    const char type = tar[156];
    if (type == '0' || type == '\0') files[path] = content;
    if (type == '1' && files.contains(field(157, 100))) files[path] = files.at(field(157, 100));
    if (type == 'L') long_path = until_null(content);
    if (type == 'x') long_path = pax_path(content);
    tar.remove_prefix(std::min(tar.size(), block + ((size + block - 1) / block * block)));
  }
  return files;
}

/// `folder` starts below the archive's top folder. Hidden files are left out.
ArchiveFolder files_in(const ArchiveFiles& files, const Path& folder) {
  ArchiveFolder found(naturally_before);
  for (const auto& [path, content] : files) {
    const std::size_t top = path.find('/');
    const Path below = top == std::string::npos ? "" : path.substr(top + 1);
    const std::string name = below.filename();
    if (below.parent_path() == folder && !name.empty() && name[0] != '.') found[name] = content;
  }
  return found;
}

std::string review_table(const ArchiveFiles& files, const Path& set) {
  std::array reviews{files_in(files, set / "neg"), files_in(files, set / "pos")};
  if (reviews[0].empty() || reviews[1].empty())
    throw InputError("it lacks the reviews of {0}/neg or {0}/pos", set.string());
  std::string table = "text,label\n";
  // The classes take turns, so that the end of a table is fit for validation.
  for (std::size_t label = 0; !reviews[0].empty() || !reviews[1].empty(); label = 1 - label) {
    ArchiveFolder& left = reviews.at(label);
    if (left.empty()) continue;
    table += '"';
    for (const char letter : left.begin()->second) table.append(letter == '"' ? 2 : 1, letter);
    table += fmt::format("\",{}\n", label);
    left.erase(left.begin());
  }
  return table;
}

std::map<std::string, std::string> data_files(const Path& archive, ArchiveLayout layout) {
  try {
    const std::string tar = gunzip(read_file(archive, max_data_bytes));
    const ArchiveFiles files = read_tar(tar);
    if (layout == ArchiveLayout::reviews)
      return {{"train.csv", review_table(files, "train")},
              {"test.csv", review_table(files, "test")}};
    const ArchiveFolder top = files_in(files, "");
    return {top.begin(), top.end()};
  } catch (const InputError& error) {
    throw RunError("{}: {}", archive.string(), error.what());
  }
}

}  // namespace

Names unpack(const Path& archive, ArchiveLayout layout) {
  const std::map<std::string, std::string> files = data_files(archive, layout);
  Names names;
  for (const auto& [name, content] : files) {
    const Path target = archive.parent_path() / name;
    if (exists(target) && read_file(target, max_data_bytes) != content)
      throw InputError("{}: is in the way, with other content; move it away", target.string());
    names.push_back(name);
  }
  for (const auto& [name, content] : files) {
    if (const Path target = archive.parent_path() / name; !exists(target))
      write_atomically(target, content);
  }
  return names;
}

}  // namespace deepassay::fetching
