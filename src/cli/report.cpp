#include "cli/pages.hpp"
#include "cli/session.hpp"
#include "core/folder.hpp"
#include "core/registry.hpp"
#include "formats/bytes.hpp"
#include "report/ci_files.hpp"
#include "report/result_kinds.hpp"
#include "report/study.hpp"

namespace deepassay::cli {
namespace {

using report::kind_of;
using report::result_kinds;

constexpr std::size_t max_result_bytes = 1'000'000'000;
constexpr int max_result_depth = 32;

Path result_path(const CommonFlags& common, const report::ResultKind& kind) {
  return common.out_folder() / fmt::format("{}.json", kind.name);
}

/// Of `run` and `mutate`, which share a page, the later one.
Path first_result(const CommonFlags& common) {
  Path campaign = result_path(common, result_kinds()[1]);
  for (const report::ResultKind& kind : result_kinds()) {
    Path path = result_path(common, kind);
    if (exists(path) && (!exists(campaign) || last_write_time(path) >= last_write_time(campaign)))
      return path;
  }
  return campaign;
}

void remove_tables(std::string_view kind, const Path& folder) {
  std::error_code ignored;
  for (const Path& old : is_directory(folder) ? list_folder(folder) : std::vector<Path>()) {
    if (old.filename().string().starts_with(fmt::format("{}.", kind)) && old.extension() == ".csv")
      remove(old, ignored);
  }
}

void write_tables(const Json& result, const Path& folder) {
  const std::string_view kind = kind_of(result).name;
  remove_tables(kind, folder);
  for (const auto& [name, table] : report::csv_tables(result))
    write_atomically(folder / fmt::format("{}.{}.csv", kind, as_file_name(name)), table);
}

void write_run_files(Json run, const Path& folder) {
  write_atomically(folder / "junit.xml", report::junit_xml(run));
  write_atomically(folder / "summary.md", report::markdown_summary(run));
  for (const report::ResultKind& kind : result_kinds()) remove_tables(kind.name, folder / "tables");
  for (const Json& result : run.at("results")) write_tables(result, folder / "tables");
  run.erase("results");
  write_tables(run, folder / "tables");
}

void show(const CommonFlags& common, const Json& result, const Path& folder) {
  if (common.collect) {
    common.collect(result);
    return;
  }
  const report::ResultKind& kind = kind_of(result);
  const std::string text = kind.text(result);
  const Path page = folder / kind.page;
  write_atomically(page, kind.html(result));
  if (kind.name == "run") write_run_files(result, folder);
  if (kind.name == "study") {
    for (const auto& [path, content] : report::study_files(result))
      write_atomically(folder / path, content);
  }
  print_result(common, result, fmt::format("{}Report: {}\n", text, page.string()));
}

}  // namespace

Json read_result_file(const Path& path) {
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth <= max_result_depth) return true;
    throw InputError("it is nested deeper than the limit of {} levels", max_result_depth);
  };
  const std::string content = read_file(path, max_result_bytes);
  return naming_errors(path.string(), [&] {
    try {
      Json result = Json::parse(decode_text(content), limit_depth);
      if (result.at("format_version") > result_format_version)
        throw InputError("a newer deepassay wrote this result; upgrade to read it");
      return result;
    } catch (const Json::exception& error) {
      throw InputError(
          "is damaged, or not a deepassay result ({}); run its command again, which trains nothing "
          "that is stored",
          error.what());
    }
  });
}

std::string result_text(const Json& result) { return kind_of(result).text(result); }

void publish(const CommonFlags& common, const Json& result) {
  write_atomically(result_path(common, kind_of(result)), to_text(result, 2) + "\n");
  show(common, result, common.out_folder());
}

Exit run_report(const CommonFlags& common, const std::optional<Path>& result_file,
                bool wants_tables) {
  const Path source = result_file.value_or(first_result(common));
  if (!exists(source))
    throw InputError(
        "{}: there is no such result; run 'deepassay mutate' first, or name its JSON file",
        source.string());
  const Json result = read_result_file(source);
  try {
    const std::span<const report::ResultKind> kinds = result_kinds();
    if (find_named(kinds, result.at("kind").get<std::string>()) == nullptr)
      throw InputError("{}: is not the result of a {} run, which have pages", source.string(),
                       join_words(names_of(kinds.subspan(1)), " or "));
    const Path folder = common.out.value_or(source.parent_path());
    if (wants_tables && result.at("kind") != "run") write_tables(result, folder / "tables");
    show(common, result, folder);
  } catch (const Json::exception& error) {
    throw InputError(
        "{}: is damaged, or not a deepassay result ({}); run its command again, which trains "
        "nothing that is stored",
        source.string(), error.what());
  }
  return Exit::done;
}

}  // namespace deepassay::cli
