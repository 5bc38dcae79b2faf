// An archive is read in memory, and only plain file names are written. So its paths and links can
// never lead out of the folder.
#include "app/fetching/unpack.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <map>
#include <memory>
#include <utility>

#include "core/error.hpp"
#include "core/folder.hpp"
#include "formats/bytes.hpp"
#include "formats/csv_output.hpp"

namespace deepassay::fetching {
namespace {

/// Maps a folder's file names to their contents, with 2.txt before 10.txt.
using ArchiveFolder = std::map<std::string, std::string_view, decltype(&naturally_before)>;
using ArchiveFiles = std::map<std::string, std::string>;

/// Returns the plain files by their paths.
ArchiveFiles read_tar(std::string_view tar) {
  const std::unique_ptr<archive, decltype(&archive_read_free)> reader(archive_read_new(),
                                                                      archive_read_free);
  archive_read_support_format_tar(reader.get());
  const auto require = [](bool is_fine) {
    if (!is_fine) throw InputError("it is no tar archive, or a damaged one");
  };
  require(archive_read_open_memory(reader.get(), tar.data(), tar.size()) == ARCHIVE_OK);
  ArchiveFiles files;
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
    // libarchive warns of a name that is not ASCII, but still returns that name's bytes.
    require(status >= ARCHIVE_WARN && archive_entry_pathname(entry) != nullptr);
    const std::string path = archive_entry_pathname(entry);
    if (const char* linked = archive_entry_hardlink(entry)) {
      if (files.contains(linked)) files[path] = files.at(linked);
    } else if (archive_entry_filetype(entry) == AE_IFREG) {
      require(std::cmp_less_equal(archive_entry_size(entry), tar.size()));
      std::string& content = files[path];
      content.resize(static_cast<std::size_t>(archive_entry_size(entry)));
      require(archive_read_data(reader.get(), content.data(), content.size()) ==
              std::ssize(content));
    }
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
  // The classes alternate, so that the last rows of a table make a balanced validation set.
  for (std::size_t label = 0; !reviews[0].empty() || !reviews[1].empty(); label = 1 - label) {
    ArchiveFolder& left = reviews.at(label);
    if (left.empty()) continue;
    table += fmt::format("{},{}\n", double_quoted(left.begin()->second), label);
    left.erase(left.begin());
  }
  return table;
}

std::map<std::string, std::string> data_files(const Path& archive, ArchiveLayout layout) {
  try {
    const ArchiveFiles files = read_tar(gunzip(read_file(archive, max_data_bytes)));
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
