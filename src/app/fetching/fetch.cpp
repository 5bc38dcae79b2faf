#include "app/fetching/fetch.hpp"

#include "app/fetching/download.hpp"
#include "core/file_lock.hpp"
#include "core/folder.hpp"
#include "core/process/temporary_folder.hpp"
#include "core/process/tool.hpp"
#include "core/registry.hpp"
#include "embedded/catalog.hpp"
#include "formats/yaml.hpp"

namespace deepassay::fetching {
namespace {

using Files = std::map<std::string, std::string>;

constexpr std::size_t max_file_bytes = 2'000'000'000;

std::vector<Path> plain_files(const Path& folder) {
  std::vector<Path> files = list_folder(folder);
  std::erase_if(files, [](const Path& file) { return !is_regular_file(symlink_status(file)); });
  return files;
}

Files top_files(const Path& folder) {
  Files files;
  for (const Path& file : plain_files(folder))
    files[file.filename().string()] = read_file(file, max_file_bytes);
  return files;
}

/// From SET/neg and SET/pos, which have a file for each review.
Files review_tables(const Path& folder) {
  Files files;
  for (const std::string set : {"train", "test"}) {
    std::string& table = files[set + ".csv"] = "text,label\n";
    // The classes take turns, so that the end of a table is fit for validation.
    const std::array reviews{plain_files(folder / set / "neg"), plain_files(folder / set / "pos")};
    for (std::size_t i = 0; i < 2 * std::max(reviews[0].size(), reviews[1].size()); ++i) {
      if (i / 2 >= reviews.at(i % 2).size()) continue;
      table += '"';
      for (const char letter : read_file(reviews.at(i % 2)[i / 2], max_file_bytes))
        table.append(letter == '"' ? 2 : 1, letter);
      table += fmt::format("\",{}\n", i % 2);
    }
  }
  return files;
}

Names unpack(const Path& archive, const std::string& layout) {
  const TemporaryFolder scratch;
  const ToolResult result = run_tool(
      {"tar", "--extract", "--gzip", "--no-same-owner", "--strip-components=1", "--exclude=unsup",
       "--file", absolute(archive).string(), "--directory", scratch.path().string()},
      "install it, or unpack the archive by hand");
  if (!result.succeeded) throw RunError("{}: {}", archive.string(), last_line(result.output));
  const Files files =
      layout == "reviews" ? review_tables(scratch.path()) : top_files(scratch.path());
  Names names;
  for (const auto& [name, content] : files) {
    const Path target = archive.parent_path() / name;
    if (exists(target) && read_file(target, max_file_bytes) != content)
      throw InputError("{}: is in the way, with other content; move it away", target.string());
    names.push_back(name);
  }
  for (const auto& [name, content] : files) {
    if (!exists(archive.parent_path() / name))
      write_atomically(archive.parent_path() / name, content);
  }
  return names;
}

void check_entry(const Setting& entry) {
  entry.allow_only({"credit", "url", "files", "unpack"});
  for (const Setting& file : entry.at("files").entries()) {
    if (as_file_name(file.name) != file.name) file.fail("is not a plain file name");
    if (file.text().size() != 64 ||
        to_lower(file.text()).find_first_not_of("0123456789abcdef") != std::string::npos)
      file.fail("{} is not a SHA-256", quote(file.text()));
  }
}

}  // namespace

Json fetch(const Request& request, const std::function<void(const std::string&)>& announce) {
  const Setting catalog = request.catalog
                              ? read_yaml(*request.catalog)
                              : parse_yaml(std::string(embedded::catalog), "the catalog");
  catalog.entries();
  const Setting& entry = get_named(catalog.children, request.name, "data set");
  check_entry(entry);
  const Setting* packing = entry.find("unpack");
  const std::string layout = packing != nullptr ? packing->word({"files", "reviews"}) : "";
  std::string address = request.mirror.value_or(entry.at("url").text());
  if (!address.ends_with('/')) address += '/';
  const Path folder = request.folder.value_or(as_file_name(request.name));
  require_folder(folder, "folder");
  const FileLock lock(folder / ".fetching");
  Names files;
  std::size_t downloaded = 0;
  for (const Setting& file : entry.at("files").entries()) {
    if (!exists(folder / file.name)) announce("Fetching " + address + file.name);
    downloaded += download(address + file.name, to_lower(file.text()), folder / file.name) ? 1 : 0;
    std::ranges::move(layout.empty() ? Names{file.name} : unpack(folder / file.name, layout),
                      std::back_inserter(files));
  }
  const Setting* credit = entry.find("credit");
  return {{"name", request.name},
          {"credit", credit != nullptr ? credit->text() : request.name},
          {"folder", folder.string()},
          {"files", files},
          {"downloaded", downloaded}};
}

}  // namespace deepassay::fetching
