// `data fetch`: downloads a public data set, and unpacks it as projects read it.
#include "app/commands/commands.hpp"
#include "app/fetching/download.hpp"
#include "app/fetching/unpack.hpp"
#include "core/file_lock.hpp"
#include "core/folder.hpp"
#include "core/registry.hpp"
#include "embedded/catalog.hpp"
#include "formats/yaml.hpp"

namespace deepassay::app {
namespace {

struct FetchResult : Result {
  std::string name;
  std::string credit;
  Path folder;
  Names files;
  std::size_t downloaded = 0;

  std::string kind() const override { return "fetch"; }
  void declare_fields(Fields& fields) override {
    fields("name", name, "The data set");
    fields("credit", credit, "Who published it");
    fields("folder", folder, "Where it is now");
    fields("files", files, "The names of its data files there");
    fields("downloaded", downloaded, "How many files this command had to download");
  }
  report::Document document() const override {
    return report::Document().say(
        fmt::format("{} has {}. The data are {}, and keep their own terms.", folder.string(),
                    join_words(files), credit));
  }
};

void check_catalog_entry(const Setting& entry) {
  entry.allow_only({"credit", "url", "files", "unpack"});
  for (const Setting& file : entry.at("files").entries()) {
    if (as_file_name(file.name) != file.name) file.fail("is not a plain file name");
    if (file.text().size() != 64 ||
        to_lower(file.text()).find_first_not_of("0123456789abcdef") != std::string::npos)
      file.fail("{} is not a SHA-256", quote(file.text()));
  }
}

Outcome fetch(Context& context) {
  using fetching::ArchiveLayout;
  const Arguments& arguments = context.arguments();
  const std::optional<Path> own_catalog = arguments.path("--catalog");
  const Setting catalog = own_catalog ? read_yaml(*own_catalog)
                                      : parse_yaml(std::string(embedded::catalog), "the catalog");
  catalog.entries();
  FetchResult result;
  result.name = arguments.value("name").value_or("");
  const Setting& entry = get_named(catalog.children, result.name, "data set");
  check_catalog_entry(entry);
  result.credit = entry.find("credit") != nullptr ? entry.at("credit").text() : result.name;
  const Setting* packing = entry.find("unpack");
  const ArchiveLayout layout =
      packing != nullptr && packing->word({"files", "reviews"}) == "reviews"
          ? ArchiveLayout::reviews
          : ArchiveLayout::files;
  std::string address = arguments.value("--mirror").value_or(entry.at("url").text());
  if (!address.ends_with('/')) address += '/';
  result.folder = arguments.path("folder").value_or(as_file_name(result.name));
  require_folder(result.folder, "folder");
  const FileLock lock(result.folder / ".fetching");
  for (const Setting& file : entry.at("files").entries()) {
    const Path target = result.folder / file.name;
    if (!exists(target)) Context::announce(printable("Fetching " + address + file.name));
    if (fetching::download(address + file.name, to_lower(file.text()), target)) ++result.downloaded;
    std::ranges::move(packing != nullptr ? fetching::unpack(target, layout) : Names{file.name},
                      std::back_inserter(result.files));
  }
  return {std::make_shared<FetchResult>(result)};
}

}  // namespace

Command data_command() {
  return {.name = "data",
          .help = "Get public data sets",
          .subcommands = {
              {"fetch",
               "Download MNIST, CIFAR-10 or IMDB, with checksums; it resumes",
               {flag_option("name", "mnist|cifar10|imdb", "The data set").required(),
                flag_option("folder", "DIR", "Where it goes [a folder of that name]"),
                flag_option("--mirror", "URL", "Another folder with the same files"),
                flag_option("--catalog", "FILE", "Your own list of data sets and their checksums")},
               fetch,
               {result_kind<FetchResult>()}}}};
}

}  // namespace deepassay::app
